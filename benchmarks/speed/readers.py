"""Reading and checking tables.

A peer only parses the file into arrays. foldcube also finds the header, types the columns, and
encodes labels and groups. For CSV, Parquet and Excel it calls Arrow and calamine, as pandas can, so
there the peers are yardsticks.
"""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy.io.arff import loadarff
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.speed.race import Job, Race, data_folder
from foldcube.datasets.dataset import Dataset
from foldcube.datasets.load import load_dataset
from foldcube.datasets.spec import DataSpec
from foldcube.harness.checks import dataset_problems


def read(path: Path, **keys: Any) -> Dataset:
    return load_dataset(DataSpec(table=path.name, **keys), path.parent)


def cohort(n_rows: int, n_features: int) -> pd.DataFrame:
    random = np.random.default_rng(n_rows)
    values = random.normal(50, 20, (n_rows, n_features)).round(4)
    values[random.random(values.shape) < 0.01] = np.nan
    frame = pd.DataFrame(values, columns=[f"x{j}" for j in range(n_features)])
    return frame.assign(
        patient=[f"P{i // 2}" for i in range(n_rows)],
        outcome=random.choice(["good", "poor"], n_rows),
    )


def saved(frame: pd.DataFrame, path: Path) -> Path:
    if path.suffix == ".csv":
        pa.csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), path)
    else:
        {".xlsx": frame.to_excel, ".parquet": frame.to_parquet}[path.suffix](path, index=False)
    return path


def with_pandas(reader: Any, path: Path, **options: Any) -> Job:
    """To the matrix of features that a model needs."""
    return lambda: reader(path, **options).select_dtypes("number").to_numpy()


def table_races(folder: Path) -> Iterator[Race]:
    labelled = partial(read, label="outcome")
    small, medium, large = (
        saved(cohort(rows, columns), folder / f"{rows}.csv")
        for rows, columns in ((1000, 50), (10_000, 200), (100_000, 200))
    )
    dataset_problems(labelled(small))
    for path, size, tenfold in (
        (small, "1,000 x 50", None),
        (medium, "10,000 x 200", partial(labelled, large)),
        (large, "100,000 x 200", None),
    ):
        peers = {
            "pandas": with_pandas(pd.read_csv, path),
            "pandas, Arrow engine": with_pandas(pd.read_csv, path, engine="pyarrow"),
        }
        yield Race("read CSV", size, partial(labelled, path), peers, tenfold, target=0)
    yield Race(
        "read and check CSV",
        "10,000 x 200",
        lambda: dataset_problems(labelled(medium)),
        tenfold=lambda: dataset_problems(labelled(large)),
    )
    parquet = saved(cohort(50_000, 200), folder / "cohort.parquet")
    peers = {"pandas": with_pandas(pd.read_parquet, parquet)}
    yield Race("read Parquet", "50,000 x 200", partial(labelled, parquet), peers, target=0)
    if find_spec("openpyxl"):
        book = saved(cohort(2000, 50), folder / "cohort.xlsx")
        engines = ("calamine", "openpyxl")
        peers = {f"pandas, {e}": with_pandas(pd.read_excel, book, engine=e) for e in engines}
        yield Race("read Excel", "2,000 x 50", partial(labelled, book), peers, target=0)


def with_liac(path: Path, is_sparse: bool) -> object:
    import arff

    with path.open(encoding="utf-8") as file:
        return arff.load(
            file, encode_nominal=True, return_type=arff.COO if is_sparse else arff.DENSE
        )


def sparse_arff(n_rows: int, folder: Path) -> Path:
    """Two of 20 labels and 30 of 2,000 counts a row."""
    random = np.random.default_rng(n_rows)
    lines = ["@relation 'terms: -C 20'", *(f"@attribute label{j} {{0,1}}" for j in range(20))]
    lines += [*(f"@attribute term{j} numeric" for j in range(2000)), "@data"]
    for _ in range(n_rows):
        labels = (f"{j} 1" for j in np.unique(random.integers(20, size=2)))
        terms = (f"{j} {j % 7 + 1}" for j in np.unique(random.integers(20, 2020, size=30)))
        lines.append("{" + ",".join([*labels, *terms]) + "}")
    path = folder / f"{n_rows}.arff"
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


def arff_races(folder: Path) -> Iterator[Race]:
    mulan = data_folder() / "mulan"
    for name, path, size, tenfold in (
        ("dense", mulan / "emotions/emotions.arff", "593 x 78", None),
        ("dense", mulan / "yeast/yeast.arff", "2,417 x 117", None),
        ("sparse", mulan / "medical/medical.arff", "978 x 1,494", None),
        (
            "sparse",
            sparse_arff(5000, folder),
            "5,000 x 2,020",
            partial(read, sparse_arff(50_000, folder)),
        ),
    ):
        peers: dict[str, Job] = {"SciPy": partial(loadarff, path)} if name == "dense" else {}
        if find_spec("arff"):
            peers["liac-arff"] = partial(with_liac, path, name == "sparse")
        yield Race(f"read {name} ARFF", size, partial(read, path), peers, tenfold)


def symptom_lists(n_cases: int, path: Path) -> Path:
    """Two rows a case, each with one label and the case's ten of 1,000 symptoms."""
    random = np.random.default_rng(n_cases)
    lists = [
        "; ".join(f"sign {j}" for j in row) for row in random.integers(1000, size=(n_cases, 10))
    ]
    labels = [f"syndrome {j}" for j in random.integers(50, size=2 * n_cases)]
    rows = {"case": np.arange(n_cases).repeat(2), "label": labels, "signs": np.repeat(lists, 2)}
    return saved(pd.DataFrame(rows), path)


def with_vectorizer(path: Path) -> object:
    cases = pd.read_csv(path).groupby("case").agg("; ".join)
    vectorizer = CountVectorizer(analyzer=lambda text: text.split("; "), binary=True)
    return vectorizer.fit_transform(cases["signs"]), vectorizer.fit_transform(cases["label"])


def symptom_races(folder: Path) -> Iterator[Race]:
    listed = partial(read, terms="signs", label="label", id="case")
    small, large = (symptom_lists(n, folder / f"lists{n}.csv") for n in (2000, 20_000))
    for path, size, tenfold in ((small, "2,000", partial(listed, large)), (large, "20,000", None)):
        peers = {"pandas and CountVectorizer": partial(with_vectorizer, path)}
        yield Race("read symptom lists", f"{size} cases", partial(listed, path), peers, tenfold)


def races() -> Iterator[Race]:
    with TemporaryDirectory() as folder:
        yield from table_races(Path(folder))
        yield from arff_races(Path(folder))
        yield from symptom_races(Path(folder))
