import csv

import pandas as pd
import pytest

from foldcube.errors import InputError
from foldcube.harness.tables import write_table


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "\r=1"])
@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_formula_stays_text_in_cells_and_headers(tmp_path, text, dtype):
    frame = pd.DataFrame({text: pd.Series([text, "plain", None], dtype=dtype), "x": [-1.5, 2, 3]})
    write_table(frame, tmp_path / "t.csv")
    assert rows(tmp_path / "t.csv") == [
        [f"'{text}", "x"], [f"'{text}", "-1.5"], ["plain", "2.0"], ["", "3.0"],
    ]  # fmt: skip
    assert frame.iloc[0, 0] == text


def test_negative_numbers_held_as_text_stay_numbers(capsys):
    write_table(pd.DataFrame({"label": ["-1", "+1", "-1e-3"]}))
    assert capsys.readouterr().out == "label\n-1\n+1\n-1e-3\n"


def test_a_line_break_in_a_cell_starts_no_row(tmp_path):
    write_table(pd.DataFrame({"a": ["x\r=1", "y\n=1"]}), tmp_path / "t.csv")
    assert rows(tmp_path / "t.csv") == [["a"], ["x\r=1"], ["y\n=1"]]


def test_only_a_file_beyond_ascii_is_marked_for_excel(tmp_path):
    write_table(pd.DataFrame({"a": ["脾虚"]}), tmp_path / "wide.csv")
    write_table(pd.DataFrame({"a": ["b"]}), tmp_path / "plain.csv")
    assert (tmp_path / "wide.csv").read_bytes() == "a\n脾虚\n".encode("utf-8-sig")
    assert (tmp_path / "plain.csv").read_bytes() == b"a\nb\n"


def test_parquet_keeps_text_as_it_is_and_takes_mixed_columns(tmp_path):
    write_table(pd.DataFrame({"a": ["=1", "b"], "depth": [3, "none"]}), tmp_path / "t.parquet")
    read = pd.read_parquet(tmp_path / "t.parquet")
    assert read.to_dict("list") == {"a": ["=1", "b"], "depth": ["3", "none"]}


def test_another_suffix_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"t\.xlsx.*\.csv or \.parquet"):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / "t.xlsx")
