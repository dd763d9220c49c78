import inspect

import pytest

import foldcube


@pytest.mark.parametrize(("name", "first"), [("run", "study"), ("load", "run")])
def test_a_notebook_can_show_the_signature(name, first):
    assert next(iter(inspect.signature(getattr(foldcube, name)).parameters)) == first
