import numpy as np
import pytest
from scipy import sparse

from foldcube.methods.matrices import range_gain, thriftiest_form, with_columns

forms = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csr_matrix])


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


@forms
@pytest.mark.parametrize(("size", "is_sparse"), [(2, False), (20, True)])
def test_the_form_follows_the_zeros_and_not_the_input(form, size, is_sparse):
    X = thriftiest_form(form(np.eye(size)))
    assert sparse.issparse(X) == is_sparse
    np.testing.assert_array_equal(dense(X), np.eye(size))


@forms
def test_a_range_counts_the_zeros_that_are_not_stored(form):
    assert range_gain(form(np.array([[0, 3, -2, 0], [4, 3, 0, 0.0]]))).tolist() == [0.25, 0, 0.5, 0]


@forms
def test_added_columns_keep_the_form(form):
    X = with_columns(form(np.eye(2)), np.array([[True], [False]]))
    assert sparse.issparse(X) == (form is not np.asarray)
    assert dense(X).tolist() == [[1, 0, 1], [0, 1, 0]]


def test_stored_zeros_do_not_fill_a_matrix():
    X = sparse.csr_array(np.eye(20) + 1)
    X.data -= 1
    assert sparse.issparse(thriftiest_form(X))
