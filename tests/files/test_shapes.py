"""Where a table lies in its file, and the containers that it comes in."""

import gzip
import io
import json
import zipfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from cardiorules import InputError
from cardiorules.errors import TooLargeError
from cardiorules.readers import Reading, ReadOptions, read_table
from tests.files.test_reading import parquet, read, workbook

DATA = Path(__file__).parent / "data"
"""Files that no test library writes: `merged.xls` is from xlwt, and `ordered.parquet` from pandas with pyarrow."""

_random = np.random.default_rng(3)
PATIENTS = pl.DataFrame(
    {
        "age": _random.integers(30, 90, 60),
        "sex": _random.choice(["M", "F"], 60),
        "smoker": _random.integers(0, 2, 60),
        "chd": _random.integers(0, 2, 60),
    }
)
CSV = PATIENTS.write_csv()
RECORDS = PATIENTS.to_dicts()


def merged(rows, *ranges):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        for cells in ranges:
            sheet.merge_range(cells, "")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return buffer.getvalue()


def archive(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return buffer.getvalue()


BODY = [[50 + row, 100 + row, 200 + row, row % 2] for row in range(6)]
LIPIDS = ["age", "Cholesterol LDL", "Cholesterol Total", "chd"]
GROUPS_BETWEEN = [["age", "Cholesterol", "", "chd"], ["", "LDL", "Total", ""]]
GROUPS_ABOVE = [["", "Cholesterol", "", ""], ["age", "LDL", "Total", "chd"]]


def as_csv(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows).encode()


HEADERS = {
    "merged both ways": (merged([*GROUPS_BETWEEN, *BODY], "A1:A2", "B1:C1", "D1:D2"), LIPIDS),
    "under a title": (merged([["Registry"], *GROUPS_BETWEEN, *BODY], "A1:D1", "B2:C2"), LIPIDS),
    "groups above": (merged([*GROUPS_ABOVE, *BODY], "B1:C1"), LIPIDS),
    "not merged": (workbook([*GROUPS_BETWEEN, *BODY]), LIPIDS),
    "saved as CSV": (as_csv([*GROUPS_BETWEEN, *BODY]), LIPIDS),
    "groups repeated": (as_csv([["age", "Cholesterol", "Cholesterol", "chd"], GROUPS_BETWEEN[1], *BODY]), LIPIDS),
    "then units": (merged([*GROUPS_BETWEEN, ["years", "mg/dL", "mg/dL"], *BODY], "B1:C1"), LIPIDS),
    "numbered visits": (
        merged([["age", "SBP", "", "chd"], ["", 1, 2], *BODY], "B1:C1"),
        ["age", "SBP 1", "SBP 2", "chd"],
    ),
    "all in groups": (
        merged([["Demographics", "", "Family history"], ["age", "bmi", "diabetes", "chd"], *BODY], "A1:B1", "C1:D1"),
        ["age", "bmi", "Family history diabetes", "Family history chd"],
    ),
    "the same names twice": (
        as_csv([["Before", "", "After", ""], ["sbp", "dbp", "sbp", "dbp"], *BODY]),
        ["Before sbp", "Before dbp", "After sbp", "After dbp"],
    ),
    "three rows": (
        merged(
            [["age", "Visit", "", ""], ["", "BP", "", "HR"], ["", "high", "low", ""], *BODY],
            *("A1:A3", "B1:D1", "B2:C2", "D2:D3"),
        ),
        ["age", "Visit BP high", "Visit BP low", "Visit HR"],
    ),
    "a merged title": (merged([["Registry"], ["a", "b", "c", "d"], *BODY], "A1:C1"), ["a", "b", "c", "d"]),
    "a title and a date": (as_csv([["Made on", "2 January"], ["a", "b", "c", "d"], *BODY]), ["a", "b", "c", "d"]),
    "one name thrice": (as_csv([["a", "a", "a_2", "a"], *BODY]), ["a", "a_3", "a_2", "a_4"]),
}


@pytest.mark.parametrize("case", HEADERS)
def test_a_header_gives_each_column_its_whole_name(case):
    data, names = HEADERS[case]
    frame = read(data)
    assert frame.columns == names
    assert frame.rows() == list(map(tuple, BODY))


def test_a_merged_cell_belongs_to_each_of_its_rows():
    rows = [
        ["ward", "age", "chd"],
        ["Women"],
        ["North", 50, 1],
        ["", 51, 0],
        ["", 52, 0],
        ["South", 53, 1],
        ["", 54, ""],
    ]
    frame = read(merged(rows, "A2:C2", "A3:A4", "A6:A7", "C6:C7"))
    assert frame.rows() == [("North", 50, 1), ("North", 51, 0), (None, 52, 0), ("South", 53, 1), ("South", 54, 1)]


def test_an_old_workbook_is_read_like_a_new_one():
    frame = read((DATA / "merged.xls").read_bytes())
    assert frame.columns == ["ward", "Cholesterol LDL", "Cholesterol Total", "seen"]
    assert frame.rows() == [
        ("Süd", 3.1, 5.2, "2024-03-02"),
        ("Süd", 2.4, 4.5, "2024-03-03"),
        ("Nord", 4, 6.25, "2024-03-04"),
    ]


@pytest.mark.parametrize("error", ["#NAME?", "#REF!", "#DIV/0!", "#N/A"])
def test_a_formulas_error_is_a_missing_value(error):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["a", "b"], [1, 0.5], [2], [3, 1.5]]):
            sheet.write_row(number, 0, row)
        sheet.write_formula("B3", "=oops()", None, error)
    assert read(buffer.getvalue())["b"].to_list() == [0.5, None, 1.5]


SUMS = f"{PATIENTS['smoker'].sum()},{PATIENTS['chd'].sum()}"
MEANS = f"{PATIENTS['age'].mean():.2f},,{PATIENTS['smoker'].mean():.2f},{PATIENTS['chd'].mean():.2f}"


@pytest.mark.parametrize(
    "footer",
    [
        f",,{SUMS}",
        f",,,{PATIENTS['chd'].sum()}",
        f",Yhteensä,{SUMS}",
        MEANS,
        f",,{SUMS}\n{MEANS}",
        f"{MEANS}\n\nSource: the registry",
        ",Mean,0.4,0.5\n,SD,0.5,0.5",
        ",N,60,60\n,Min,0,0\n,Median,1,0\n,Max,1,1",
        "n,,60,60",
        "Total (n=60),,31 (52%),28 (47%)",
        "Mean ± SD,,0.4 ± 0.5,0.5 ± 0.5",
    ],
)
def test_summary_rows_are_no_patients(footer):
    rows = [line.split(",") for line in f"{CSV}{footer}".splitlines()]
    for data in (as_csv(rows), workbook(rows)):
        reading = Reading(ReadOptions())
        assert read_table(data, reading).to_dicts() == RECORDS
        assert [notice.code for notice in reading.notices] == ["footer"]


@pytest.mark.parametrize("last", [",,1,1", "999,,,", "54.5,M,1,0", ",Max,1,0", "61,,,"])
def test_an_unusual_last_patient_stays(last):
    assert read(f"{CSV}{last}\n".encode()).height == 61


def test_subtotals_are_dropped_and_a_total_occlusion_is_not():
    lines = CSV.splitlines()
    with_subtotals = [lines[0], ",Total,31,28", *lines[1:30], ",North subtotal,14,12", *lines[30:]]
    assert read("\n".join(with_subtotals).encode()).to_dicts() == RECORDS
    with_occlusions = [*lines[:30], "61,Total,1,0", "999,Subtotal,1,1", *lines[30:]]
    assert read("\n".join(with_occlusions).encode()).height == 62


def test_totals_can_be_kept():
    assert read(f"{CSV},,{SUMS}\n".encode(), footer_rows=0, categorical=["smoker", "chd"]).height == 61


@pytest.mark.parametrize(
    "rows",
    [
        [["M", "yes", 53], ["F", "no", 55], ["M", "no", 61]],
        [["M", "yes", "low"], ["F", "yes", "low"], ["M", "no", "high"]],
        [["P001", "2020-01-05", "x"], ["P002", "2021-11-15", "y"], ["P003", "2020-03-09", "z"]],
    ],
)
def test_a_file_without_a_header_is_refused_until_it_says_so(rows):
    with pytest.raises(InputError, match="header_row=0"):
        read(as_csv(rows))
    assert read(as_csv(rows), header_row=0).height == 3


def test_names_that_are_also_values_are_still_a_header():
    data = b"smoker,male,age\nsmoker,male,50\nnon-smoker,female,60\n"
    assert read(data).columns == ["smoker", "male", "age"]


@pytest.mark.parametrize("orient", ["columns", "index", "split", "records", "list"])
def test_json_in_each_layout_of_pandas(orient):
    frame = pd.DataFrame(RECORDS, index=range(100, 160))
    text = json.dumps(frame.to_dict("list")) if orient == "list" else frame.to_json(orient=orient)
    assert read(text.encode()).to_dicts() == RECORDS


@pytest.mark.parametrize(
    ("content", "cause"),
    [({"a": [1, 2], "b": [1]}, "differ in length"), ({"ann": {"age": 1}, "bo": {"age": 2}}, "either level")],
)
def test_json_that_is_no_clear_table_is_refused(content, cause):
    with pytest.raises(InputError, match=cause):
        read(json.dumps(content).encode())


@pytest.mark.parametrize("delimiter", [" ", "\t", ","])
def test_a_table_as_r_writes_it(delimiter):
    lines = [delimiter.join(f'"{name}"' for name in PATIENTS.columns)]
    for number, (age, sex, smoker, chd) in enumerate(PATIENTS.rows()):
        lines.append(delimiter.join(map(str, [f'"{2 * number + 1}"', age, f'"{sex}"', smoker, chd])))
    assert read("\n".join(lines).encode()).drop("row").to_dicts() == RECORDS


def test_a_missing_last_name_is_not_taken_for_row_names():
    with pytest.raises(InputError, match="Line 2 has 3 cells"):
        read(b"id,age\n1,50,0\n2,60,1\n3,70,1\n")


BASKETS = [["aspirin", "statin"], ["ace"], ["statin", "ace"], ["aspirin"], ["ace", "aspirin"], ["statin"]]
LISTS = [",".join(basket) for basket in BASKETS]


@pytest.mark.parametrize(
    "lines",
    [
        ['"","items"', *(f'"{number}","{items}"' for number, items in enumerate(LISTS))],
        ['"","items"', *(f'"{number}","{{{items}}}"' for number, items in enumerate(LISTS, 1))],
        ["patient,drugs", *(f'X{number**2},"{items}"' for number, items in enumerate(LISTS))],
        ["items", *(f'"{items}"' for items in LISTS)],
        [f'"{items}"' for items in LISTS],
        [f"P{number:02},{items}" for number, items in enumerate(LISTS, 7)],
        ["item1,item2", *LISTS],
    ],
)
def test_exported_baskets_hold_only_their_items(lines):
    assert read("\n".join(lines).encode(), format="baskets")["items"].to_list() == BASKETS


def test_an_item_may_hold_a_comma():
    baskets = read(b'"diabetes, type 2",statin\nace\nstatin,ace\n', format="baskets")
    assert baskets["items"][0].to_list() == ["diabetes, type 2", "statin"]


def test_arff_with_end_comments_and_last_commas():
    header = "@relation r\n@attribute 'ef %' numeric % percent\n@attribute kind{ a, '5%'} % two\n@data % rows\n"
    assert read(f"{header}50,a,\n40,'5%' % it's low\n30,\n".encode()).rows() == [(50, "a"), (40, "5%"), (30, None)]


def test_parquet_types_become_numbers_and_text():
    frame = pl.DataFrame(
        {
            "stay": [timedelta(days=2, hours=12), None],
            "sex": [b"M", b"F"],
            "key": [b"\xff\x01", b"\xfe\x02"],
            "bp": [{"sys": 120, "dia": 80}, None],
            "drugs": pl.Series([["a", "b"], ["c", "d"]], dtype=pl.Array(pl.String, 2)),
            "until": pl.Series([(date(2024, 1, 1) - date(1970, 1, 1)).days, 2**31 - 1], dtype=pl.Int32).cast(pl.Date),
        }
    )
    read_back = read(parquet(frame))
    assert read_back.columns == ["stay", "sex", "key", "bp.sys", "bp.dia", "drugs", "until"]
    assert read_back.rows() == [
        (2.5, "M", "ff01", 120, 80, ["a", "b"], "2024-01-01"),
        (None, "F", "fe02", None, None, ["c", "d"], None),
    ]
    with pytest.raises(InputError, match="'visits' holds several records"):
        read(parquet(pl.DataFrame({"visits": [[{"day": 1}]]})))


CLUTTER = {"__MACOSX/study/._data.csv": b"\0\5", "study/.DS_Store": b"\0", "README.txt": "Hello", "study/run.R": "x"}


@pytest.mark.parametrize(
    "content",
    [CSV, gzip.compress(CSV.encode()), workbook([PATIENTS.columns, *PATIENTS.rows()]), parquet(PATIENTS)],
    ids=["csv", "gzip", "xlsx", "parquet"],
)
def test_a_zip_gives_its_one_table(content):
    assert read(archive(CLUTTER | {"study/data": content, "study/codebook.csv": "a,b\nx,y\n"})).to_dicts() == RECORDS


def test_a_zip_of_several_tables_asks_which():
    data = archive({"a/visits.csv": "a,b\n1,2\n", "a/patients.csv": CSV})
    with pytest.raises(InputError, match=r"`member`: 'a/visits\.csv', 'a/patients\.csv'"):
        read(data)
    assert read(data, member="patients.csv").to_dicts() == RECORDS


def test_a_zip_is_limited_by_what_it_unpacks_to():
    with pytest.raises(TooLargeError):
        read(archive({"data.csv": b"0" * (2**26 + 1)}))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"%PDF-1.7\n\xe2\xe3", "a PDF document"),
        (b"<html><table><tr><td>1</td></tr></table></html>", "a web page"),
        (gzip.compress(b"X\n\0\0\0\3"), "an R data file"),
        (archive({"[Content_Types].xml": "", "_rels/.rels": "", "word/document.xml": ""}), "holds no table"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "password"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_kind_of_file_is_refused_by_its_name(data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("cp1253", "Άνδρας"),
        ("cp1251", "да"),
        ("cp1250", "mężczyzna"),
        ("cp1254", "kad\N{LATIN SMALL LETTER DOTLESS I}n"),
        ("cp1255", "זכר"),
        ("gbk", "男"),
        ("shift_jis", "男性"),
        ("euc_kr", "남자"),
        ("mac_roman", "Süd"),
    ],
)
def test_a_code_page_is_refused_until_it_is_named(encoding, word):
    data = f"{CSV}50,{word},1,1\n".encode(encoding)
    with pytest.raises(InputError, match="`encoding`"):
        read(data)
    assert read(data, encoding=encoding)["sex"][-1] == word


@pytest.mark.parametrize("word", ["Größe", "créée", "não", "ação", "µg/m²", "37 °C", "à jeun", "Ålesund", "½", "m³"])
def test_western_text_is_read_with_a_warning(word):
    reading = Reading(ReadOptions())
    assert read_table(f"{CSV}50,{word},1,1\n".encode("cp1252"), reading)["sex"][-1] == word
    assert "encoding" in [notice.code for notice in reading.notices]
