import gzip

import pandas as pd
import pyarrow.csv
import pyarrow.parquet
import pytest

from foldcube.datasets.tables import table
from tests.datasets.sheets import as_workbook, by_column, read, refusal


@pytest.fixture
def unparsed(monkeypatch):
    """A table past a limit is refused before its cells are parsed."""
    monkeypatch.delattr(pyarrow.csv, "read_csv")
    monkeypatch.delattr(pyarrow.parquet.ParquetFile, "read")


@pytest.mark.parametrize("pack", [bytes, lambda content: gzip.compress(content, 1)])
def test_too_many_rows(tmp_path, unparsed, pack):
    content = pack(b"x,outcome\n" + b"1,a\n" * (table.MOST_ROWS + 1))
    assert "more than 5,000,000 rows" in refusal(tmp_path, content)


def test_too_many_columns(tmp_path, unparsed):
    content = "x," * table.MOST_COLUMNS + "outcome\n" + "1," * table.MOST_COLUMNS + "a\n"
    assert "more than 100,000 columns" in refusal(tmp_path, content)


def test_too_many_cells_in_parquet(tmp_path, unparsed, monkeypatch):
    monkeypatch.setattr(table, "MOST_CELLS", 100)
    content = pd.DataFrame({"x": range(51), "outcome": "a"}).to_parquet()
    assert "more than 100 cells" in refusal(tmp_path, content)


def test_the_limit_itself_is_allowed_in_every_format(tmp_path, monkeypatch):
    rows = by_column(x=[0.5, 1.5], outcome="ab")
    header = "@relation r\n@attribute x real\n@attribute outcome {a,b}\n@data\n"
    files = {
        "a.csv": rows,
        "a.xlsx": as_workbook(data=rows),
        "a.arff": header + "0.5,a\n1.5,b\n" * 12,
    }
    for name, content in files.items():
        monkeypatch.setattr(table, "MOST_ROWS", 24)
        assert len(read(tmp_path, content, name).y) == 24
        monkeypatch.setattr(table, "MOST_ROWS", 23)
        assert "more than 23 rows" in refusal(tmp_path, content, name)
