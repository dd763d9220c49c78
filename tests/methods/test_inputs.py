"""Targets and groups are read alike by every estimator."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from foldcube import methods
from foldcube.methods.protocols import predict_with_scores
from tests.methods.single_label import cohort

X, y, NEW = cohort(30)
PATIENT = np.arange(30) // 2
FOR_LABEL_SETS = [
    methods.Forest(5, random_state=0),
    methods.MLKNN(),
    methods.ConformalKNN(random_state=0),
    methods.BinaryRelevance(random_state=0),
]
takes_groups = pytest.mark.parametrize(
    "model", [*FOR_LABEL_SETS, methods.DistilledTSK(3, random_state=0)], ids=str
)


@pytest.mark.parametrize("model", [*FOR_LABEL_SETS, methods.Logistic(), methods.Prior()], ids=str)
@pytest.mark.parametrize("codes", [(-1, 1), (1, 2), (0, 2)])
def test_a_label_matrix_in_other_codes_is_refused(model, codes):
    with pytest.raises(ValueError, match="only 0 and 1"):
        clone(model).fit(X, np.where(X[:, :3] > 0.5, *codes))


@takes_groups
def test_groups_may_be_a_table_of_one_column(model):
    found, expected = (
        predict_with_scores(clone(model).fit(X, y, groups), NEW).score
        for groups in (pd.DataFrame({"patient": PATIENT}), PATIENT)
    )
    np.testing.assert_array_equal(found, expected)


@takes_groups
@pytest.mark.parametrize(
    "groups",
    [
        np.where(PATIENT < 3, np.nan, PATIENT),
        [None, *PATIENT[1:].astype(str)],
        pd.Series([pd.NA, *PATIENT[1:].astype(str)], dtype="string"),
        np.column_stack([PATIENT, PATIENT]),
    ],
)
def test_every_row_needs_one_patient(model, groups):
    with pytest.raises(ValueError, match="groups must"):
        clone(model).fit(X, y, groups)
