import numpy as np
import pytest

import foldcube
from foldcube.harness.analysis import Headline, Results, headline_text, summary
from foldcube.harness.analysis.headline import enter, side_by_side
from tests.harness.cohorts import KNN, run
from tests.harness.samples import accuracies


def without(tree, *methods):
    return Results(tree.drop_nodes(methods))


def test_a_sweep_is_reduced_by_inner_scores_or_averaged_but_never_by_its_best_point(sample):
    tree = foldcube.load(sample("swept"))
    standings = {standing.name: standing for standing in Headline(Results(tree)).standings}
    chosen = tree["tuned"]["best_inner_score"].values.round(10).argmax(1)
    assert len(set(chosen)) > 1
    expected = accuracies(tree, "tuned")[range(6), chosen].mean()
    assert standings["tuned"].value == pytest.approx(expected)
    assert "inner validation" in standings["tuned"].basis
    assert standings["plain"].value == pytest.approx(accuracies(tree, "plain").mean())
    assert standings["plain"].basis == "mean over n_neighbors"


def test_a_winner_is_named_only_when_the_test_separates_it(sample):
    tree = foldcube.load(sample("swept"))
    close, clear = Headline(Results(tree)), Headline(without(tree, "tuned", "plain"))
    assert (close.winner, clear.winner) == (None, "ridge")
    assert summary.verdict(close)[0] == "No method is clearly the best."
    assert summary.verdict(close)[1].endswith("It is clearly better than prior.")
    assert summary.verdict(clear)[0] == "ridge is the best method."
    alone = Headline(without(tree, "tuned", "plain", "prior"))
    assert summary.verdict(alone)[0] == "ridge is the only method."


def test_twins_are_said_to_score_the_same(tmp_path):
    tree = run(tmp_path, f"[methods.one]\n{KNN}\n[methods.two]\n{KNN}\n")
    answer, evidence = summary.verdict(Headline(Results(tree)))
    assert answer == "No method is clearly the best."
    assert evidence.endswith("It scores the same as two throughout.")


def test_a_loss_ranks_upwards_and_a_method_without_probabilities_has_none(sample):
    headline = Headline(Results(foldcube.load(sample("swept"))), "brier")
    assert headline.ranked[-1].name == "prior"
    assert [(s.name, s.note) for s in headline.unranked] == [("ridge", "it gives no probabilities")]


def test_failed_cells_are_not_averaged_away(sample):
    headline = Headline(Results(foldcube.load(sample("sites"))))
    assert [standing.name for standing in headline.unranked] == ["broken"]
    text = " ".join(headline_text(headline).split())
    assert "broken: 4 of 8 cells failed, so it has no score. Commonest cause: ValueError" in text
    assert "all of one class, so the mean leaves out 1 of 4 folds" in text


def test_leave_one_out_leads_with_accuracy_in_place_of_auc(sample):
    headline = Headline(Results(foldcube.load(sample("left_out"))))
    assert headline.metric.name == "accuracy"
    assert summary.caveats(headline)[0].startswith("AUC is not shown")


def test_a_learning_curve_stands_by_its_largest_training_part(sample):
    tree = foldcube.load(sample("learning"))
    (value,) = (s.value for s in Headline(Results(tree)).ranked if s.name == "tree")
    assert value == pytest.approx(accuracies(tree, "tree")[:, 1].mean())


def test_entries_side_by_side_score_as_they_do_alone(sample):
    method = Results(foldcube.load(sample("learning"))).methods["tree"]
    entries = [enter(method, {"max_depth": depth}) for depth in method.axes["max_depth"]]
    alone = [[entry.scores(metric).value[0] for entry in entries] for metric in method.metrics()]
    np.testing.assert_allclose(side_by_side(entries, method.metrics()), alone)


def test_regions_that_hold_the_truth_too_seldom_are_called_out(sample):
    tree = foldcube.load(sample("multilabel"))
    assert "promise" not in headline_text(Headline(Results(tree)))
    tree["conformal"]["score"].values /= 3
    caveat = summary.caveats(Headline(Results(tree)))[0]
    assert caveat.startswith("conformal does not keep its promise: its 80% regions")
