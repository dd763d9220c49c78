"""Small finished runs, one of each design, for the tests of statistics and reports."""

import numpy as np
import pandas as pd

from tests.harness.cohorts import KNN, TABLE, TREE, cohort, run

BAYES = 'estimator = "sklearn.naive_bayes:GaussianNB"'
PRIOR = 'estimator = "sklearn.dummy:DummyClassifier"'
RIDGE = 'estimator = "sklearn.linear_model:RidgeClassifier"'
HOSTILE = ["<script>alert(1)</script>", "=1+1", "a_b%$x$\\&#{~^", "脾虚"]
SCORER = "def hits(truth, score, predicted):\n    return (truth & predicted).sum() / len(truth)\n"


def study(outer, validation="", **methods):
    tables = (f"[methods.{name}]\n{text}" for name, text in methods.items())
    return "\n".join([f"[validation]\nouter = {{ {outer} }}\n{validation}", *tables])


def swept(folder):
    """Two classes; a sweep with inner scores, one without, and a method with no probabilities."""
    neighbours = "sweep = { n_neighbors = [1, 5, 15] }"
    text = study(
        'kind = "holdout", repeats = 6',
        'inner = { kind = "holdout" }',
        tuned=f'{KNN}\n{neighbours}\ntune = {{ weights = ["uniform", "distance"] }}',
        plain=f"{KNN}\n{neighbours}",
        ridge=RIDGE,
        prior=PRIOR,
    )
    run(folder, text, cohort(120, classes=2, signal=1.3))


def single(folder):
    text = study('kind = "holdout"', bayes=BAYES, knn=KNN)
    run(folder, text, cohort(240, classes=2, seed=1))


def hostile(folder):
    """Every name that a user can choose is awkward. A patient has three rows."""
    table = cohort(48, classes=4, signal=1.5, seed=2)
    table["outcome"] = [HOSTILE[int(name[1])] for name in table["outcome"]]
    table["<b>site</b>"] = np.resize(HOSTILE[:3], 48)
    table = table.loc[table.index.repeat(3)].rename(columns={"id": "patient"})
    table.iloc[:, :8] += np.random.default_rng(0).normal(0, 0.3, (144, 8))
    table = table.rename(columns={f"x{j}": f"{name} x" for j, name in enumerate(HOSTILE)})
    table["id"] = [f"=case{row}" for row in range(144)]
    text = study(
        'kind = "kfold", folds = 3, repeats = 2',
        'subgroups = ["<b>site</b>"]',
        bayes=f'{BAYES}\nfeatures = {{ select = "variance", count = [4, 8] }}',
        tree=TREE,
        **{'"方法 (a_b)"': KNN},
    )
    run(folder, text, table, data=f'{TABLE}group = "patient"\n')


def left_out(folder):
    text = study('kind = "loo"', 'metric = "auc"', bayes=BAYES, prior=PRIOR)
    run(folder, text, cohort(24, classes=2, signal=2, seed=3))


def sites(folder):
    """The site "healthy" has one class only, and one method fails at one of its points."""
    table = cohort(90, classes=2, signal=1.5, seed=4)
    healthy = (table["outcome"] == "c0") & (table.index < 30)
    table["site"] = np.where(healthy, "healthy", np.resize(["a", "b", "c"], 90))
    text = study(
        'kind = "site", column = "site"',
        'metric = "auc"',
        bayes=BAYES,
        knn=KNN,
        broken=f"{KNN}\nsweep = {{ n_neighbors = [3, 500] }}",
    )
    run(folder, text, table)


def multilabel(folder):
    table = cohort(80, seed=5).drop(columns="outcome")
    noisy = table.iloc[:, :3].to_numpy() + np.random.default_rng(0).normal(0, 0.5, (80, 3))
    labels = pd.DataFrame((noisy > 0.2).astype(int), columns=["脾虚", "心虚", "肝郁"])
    text = study(
        'kind = "kfold", folds = 3',
        "confidence = [0.5, 0.8, 0.9]",
        conformal='estimator = "cp-nbc"',
        knn=KNN,
    )
    data = TABLE.replace('label = "outcome"', 'labels = ["脾虚", "心虚", "肝郁"]')
    run(folder, text, pd.concat([table, labels], axis=1), data=data)


def learning(folder):
    text = study(
        'kind = "holdout", repeats = 2',
        "train_fraction = [0.5, 1]",
        tree=f"{TREE}\nsweep = {{ max_depth = [1, 'none'], min_samples_leaf = [1, 4] }}",
        rules='estimator = "zero-tsk"\nparams = { n_rules = 2 }',
    )
    run(folder, text, cohort(seed=6))


def own_metric(folder):
    folder.mkdir(exist_ok=True)
    (folder / "my_scores.py").write_text(SCORER, encoding="utf-8")
    text = study('kind = "holdout", repeats = 2', 'metric = "my_scores:hits"', bayes=BAYES, knn=KNN)
    run(folder, text, cohort(seed=7))


def accuracies(tree, method):
    """(repeats, points), straight from the store."""
    hits = (tree[method]["predicted"] * tree["truth"]).sum("label")
    return hits.where(tree[method]["tested"]).mean("case").values
