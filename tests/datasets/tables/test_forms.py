"""However a table was saved, it gives the clean file's result, or a message with the cause."""

import csv
import datetime
import gzip
import io
import unicodedata

import pandas as pd
import pytest

from tests.datasets.sheets import (
    HEADER,
    as_csv,
    as_workbook,
    assert_is_the_export,
    by_column,
    export,
    notes,
    read,
    refusal,
)

CLEAN = as_csv(export())


def changed(column, change, rows=None):
    header, *rows = rows or export()
    j = header.index(column)
    return [header, *([*row[:j], change(row[j], i), *row[j + 1 :]] for i, row in enumerate(rows))]


def grouped(thousands, decimal):
    marks = str.maketrans({",": thousands, ".": decimal})
    return changed("volume", lambda text, _: text and f"{float(text):,}".translate(marks))


def typed():
    rows = changed("age", lambda text, _: int(text))
    rows = changed("volume", lambda text, _: float(text) if text else None, rows)
    rows = changed("smoker", lambda text, _: text == "yes", rows)
    return changed("seen", lambda text, _: datetime.datetime.fromisoformat(text), rows)


LAYOUTS = {
    "clean": export(),
    "title rows": [["Lung cohort, 2021"], [], *export()],
    "export details": [["Exported by", "LIS"], ["Filter", "outcome"], [], *export()],
    "groups above the header": [["Patient", "", "", "Findings", "", "", ""], *export()],
    "units below the header": [HEADER, ["", "", "years", "mL", "", "", ""], *export()[1:]],
    "empty rows": [*export()[:5], [], [""] * 7, *export()[5:], [], [""] * 7],
    "empty columns": [["", *row[:3], "", *row[3:], ""] for row in export()],
    "totals": [*export(), ["Total", "", "1300", "9", "", "", ""]],
    "a remark below": [*export(), [], ["Confidential"]],
    "stray spaces": [[f" {cell}\xa0 " for cell in row] for row in export()],
    "header case": [[name.upper() for name in HEADER], *export()[1:]],
    "TRUE and FALSE": changed("smoker", lambda text, _: "TRUE" if text == "yes" else "FALSE"),
    "Y and N": changed("smoker", lambda text, i: text[0].upper() if i % 2 else text),
    "label case": changed("outcome", lambda text, i: text.upper() if i % 5 == 0 else text),
    "label spacing": changed("outcome", lambda t, i: f"{t[:3]} {t[3:]}" if i == 2 else t),
    "decomposed accents": changed("stage", lambda text, _: unicodedata.normalize("NFD", text)),
    "exponents": changed("volume", lambda text, _: text and f"{float(text):.6E}"),
    "typographic minus": changed("volume", lambda text, _: text.replace("-", "−")),
    "decimal commas": grouped("", ","),
    "thousands commas": grouped(",", "."),
    "thousands points": grouped(".", ","),
    "thousands spaces": grouped("\xa0", ","),
    "a unit in each cell": changed("age", lambda text, _: f"{text} y"),
    **{
        f"gap {gap}": changed("volume", lambda text, _, gap=gap: text or gap)
        for gap in ("NA", "n/a", "NaN", "NULL", "None", "?", "-", ".", "#N/A", "Not done", "未查")
    },
    **{
        f"dates {form}": changed(
            "seen", lambda _, i, f=form: f"{datetime.date(2021, 3, i + 1):{f}}"
        )
        for form in ("%d/%m/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y", "%Y%m%d", "%Y-%m-%dT%H:%M")
    },
    "dates as day numbers": changed("seen", lambda _, i: str(44_000 + 19 * i)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_a_layout_in_text(tmp_path, layout, delimiter):
    assert_is_the_export(read(tmp_path, as_csv(LAYOUTS[layout], delimiter=delimiter)))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_in_a_workbook(tmp_path, layout):
    assert_is_the_export(read(tmp_path, as_workbook(data=LAYOUTS[layout]), "cohort.xlsx"))


def as_parquet():
    content = io.BytesIO()
    frame = pd.DataFrame(typed()[1:], columns=HEADER).astype({"stage": "category"})
    frame.assign(visits=[[1]] * len(frame)).to_parquet(content)
    return content.getvalue()


FILES = {
    "bom.csv": "\ufeff" + CLEAN,
    "bom-and-quotes.csv": "\ufeff" + as_csv(export(), quoting=csv.QUOTE_ALL),
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "unended.csv": CLEAN.rstrip(),
    "spaced.csv": CLEAN.replace(",", ", "),
    "sep-line.csv": "sep=;\n" + CLEAN.replace(",", ";"),
    "pipes.txt": CLEAN.replace(",", "|"),
    "rows-end-in-commas.csv": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "from-pandas.csv": as_csv([[i - 1 if i else "", *row] for i, row in enumerate(export())]),
    "from-r.tsv": as_csv([HEADER, *([i, *r] for i, r in enumerate(export()[1:]))], delimiter="\t"),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed.gz": gzip.compress(CLEAN.encode()),
    "really-text.xls": CLEAN.replace(",", "\t"),
    "typed.xlsx": as_workbook(data=typed()),
    "second-sheet.xlsx": as_workbook(readme=[["About", "this"]] * 99, data=typed()),
    "typed.parquet": as_parquet(),
}


@pytest.mark.parametrize("name", FILES)
def test_a_kind_of_file(tmp_path, name):
    assert_is_the_export(read(tmp_path, FILES[name], name))


def test_a_patient_merged_over_rows_holds_in_each(tmp_path):
    book = as_workbook([f"A{row}:A{row + 1}" for row in range(2, 26, 2)], data=typed())
    assert_is_the_export(read(tmp_path, book, "cohort.xlsx"))


def test_the_sheet_is_chosen_or_named(tmp_path):
    book = as_workbook(pilot=export()[:9], Main=export())
    assert "read the sheet 'pilot', not 'Main'" in notes(read(tmp_path, book, "a.xlsx"))
    assert_is_the_export(read(tmp_path, book, "a.xlsx", sheet="main"))
    assert "Did you mean 'Main'?" in refusal(tmp_path, book, "a.xlsx", sheet="mian")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "gb18030"])
def test_other_encodings_must_be_named(tmp_path, encoding):
    assert "`encoding`" in refusal(tmp_path, CLEAN.encode(encoding))
    assert_is_the_export(read(tmp_path, CLEAN.encode(encoding), encoding=encoding))


def test_a_stray_byte_far_down_names_the_encoding_too(tmp_path):
    content = ("x,outcome\n" + "1.5,a\n2.5,b\n" * 10_000 + "1,é\n").encode("cp1252")
    assert "`encoding`" in refusal(tmp_path, content)


@pytest.mark.parametrize(
    ("delimiter", "text", "as_decimal"), [(",", "1,234", ","), (";", "1.234", ".")]
)
def test_a_mark_that_may_be_either_is_asked_about(tmp_path, delimiter, text, as_decimal):
    content = as_csv(by_column(dose=["5", text], outcome="ab"), delimiter=delimiter)
    message = refusal(tmp_path, content)
    assert f"cohort.csv, row 3, column 'dose': '{text}'" in message
    assert "`decimal" in message
    other = ",.".replace(as_decimal, "")
    assert read(tmp_path, content, decimal=as_decimal).X[1, 0] == 1.234
    assert read(tmp_path, content, decimal=other).X[1, 0] == 1234


def test_a_column_with_the_other_decimal_mark_does_not_become_categories(tmp_path):
    rows = by_column(a=["1,5", "2,5"], b=["0,1", "0,7"], dose=["0.5", "1.5"], outcome="ab")
    assert "column 'dose': '0.5'" in refusal(tmp_path, as_csv(rows, delimiter=";"))


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "holds no table"),
        (as_csv([HEADER]), "no rows below the header"),
        (CLEAN[:-30], "row 25: 4 cells under a header of 7"),
        (CLEAN.replace("locally advanced", "locally, advanced", 1), "row 3: 8 cells"),
        (CLEAN.replace("early", '"early', 2), "quote"),
        (CLEAN.replace("outcome", "outcomes"), "Did you mean 'outcomes'?"),
        (CLEAN.replace("stage", "outcome"), "several columns are called 'outcome'"),
        (CLEAN.replace("age", "", 1), "column with no name"),
        ("<html><table><tr><td>age", "a web page or XML"),
        (gzip.compress(CLEAN.encode())[:-40], "cannot be read"),
        (FILES["typed.xlsx"][:-100], "not a workbook"),
        (FILES["typed.parquet"][:-100], "damaged"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and len(value) < 60 else "",
)
def test_a_broken_file_is_named_with_its_fault(tmp_path, content, complaint):
    message = refusal(tmp_path, content)
    assert complaint in message
    assert "cohort.csv" in message


def test_rows_are_numbered_as_in_a_spreadsheet(tmp_path):
    rows = [["Title"], [], *changed("age", lambda text, i: "6O" if i == 9 else text)]
    rows.insert(5, [])
    for name, content in {"a.csv": rows, "a.xlsx": as_workbook(data=rows)}.items():
        assert f"{name}, row 14, column 'age': '6O'" in refusal(tmp_path, content, name)


def test_line_breaks_in_cells_survive_a_file_of_several_blocks(tmp_path):
    remarks = [f"seen\non day {i},1,a\n{'x' * 900}" for i in range(5000)]
    dataset = read(tmp_path, by_column(remark=remarks, x=[1.5, 2.5], outcome="ab"))
    assert dataset.X.ravel().tolist() == [1.5, 2.5] * 2500
