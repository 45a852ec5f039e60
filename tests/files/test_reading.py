import gzip
import io
import json
import zipfile

import polars as pl
import pyreadstat
import pytest
import xlsxwriter
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import cardiorules
from cardiorules import InputError
from cardiorules.errors import TooLargeError
from cardiorules.readers import Reading, ReadOptions, read_table
from cardiorules.tables.profile import profile_of
from tests.support import condition, needs_material
from tests.workloads import MATERIAL

HEADER = ["age", "chol", "ward", "code", "smoker", "chd"]
ROWS = [
    [61, 5.25, "Süd, 2", "007", "Yes", 1],
    [47, 1234.5, "None", "I21.0", "No", 0],
    [55, None, "Nord", "410", "Yes", 0],
    [70, 29.3877551020408, "Süd, 2", "007", None, 1],
    [39, 4.0, "Nord", "I21.0", "Yes", 0],
]
CLEAN = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def read(data, **options):
    return read_table(data, Reading(ReadOptions(**options)))


def text(delimiter=",", gap="", decimal=".", end="\n", above=(), units=(), below=(), cell="{}"):
    def spell(value):
        spelt = gap if value is None else str(value).replace(".", decimal) if isinstance(value, float) else str(value)
        return f'"{spelt}"' if delimiter in spelt else cell.format(spelt)

    lines = [delimiter.join(map(spell, row)) for row in (HEADER, *ROWS)]
    return end.join([*above, lines[0], *units, *lines[1:], *below, ""])


def workbook(rows, top=0, left=0, other_sheet=None):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        if other_sheet:
            book.add_worksheet("notes").write_row(0, 0, other_sheet)
        sheet = book.add_worksheet("patients")
        for number, row in enumerate(rows):
            sheet.write_row(top + number, left, row)
    return buffer.getvalue()


def parquet(frame):
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


def arff():
    kinds = ["INTEGER", "real", "{'Süd, 2', None, Nord}", "string", "{Yes,No}", "numeric"]
    header = [f"@ATTRIBUTE\t{name}\t{kind}" for name, kind in zip(HEADER, kinds, strict=True)]
    rows = [",".join("?" if value is None else repr(value) for value in row) for row in ROWS]
    return "\r\n".join(["% a comment", "@relation x", *header, "@DATA", *rows])


UNITS = ["years", "mmol/L", "", "", "", ""]
FORMS = {
    "clean": text().encode(),
    "gzip": gzip.compress(text().encode()),
    "semicolons and decimal commas": text(";", decimal=",").encode("cp1252"),
    "thousands": text(";", decimal=",").replace("1234,5", "1.234,5").encode(),
    "quoted decimal commas": text(decimal=",").encode(),
    "tabs in UTF-16": text("\t", end="\r\n").encode("utf-16"),
    "pipes": text("|").encode(),
    "declared delimiter": text(";", above=["sep=;"]).encode(),
    "byte order mark": text().encode("utf-8-sig"),
    "carriage returns": text(end="\r").encode(),
    "titles": text(above=["Cardiology export", "Made on,2 January", ""]).encode(),
    "padded titles": text(";", above=["Cardiology export;;;;;", ";;;;;"]).encode(),
    "units": text(units=[",".join(UNITS)]).encode(),
    "blank rows": text(end="\n\n", below=[",,,,,", "  "]).encode(),
    "empty columns": text(end=",,\n,", above=[""]).encode(),
    "notes": text(below=["", "Source: the registry"]).encode(),
    "totals": text(below=["Total,1273.1,,,,2"]).encode(),
    "padding": text(cell=" {}  ").encode(),
    "case": text().replace("Yes", "YES ", 1).encode(),
    "full stop": text().replace("Yes", "Yes.", 1).encode(),
    "full width": text().replace("Yes", "\uff39\uff45\uff53", 1).encode(),
    "repeated header": text(below=[",".join(HEADER)]).encode(),
    **{f"gaps as {gap}": text(gap=gap).encode() for gap in ("?", "NA", "n/a", "#N/A", "NaN", " ")},
    "xlsx": workbook([HEADER, *ROWS]),
    "xlsx with titles and units": workbook(
        [["Export"], [], HEADER, UNITS, *ROWS], top=1, left=2, other_sheet=["read me"]
    ),
    "parquet": parquet(pl.DataFrame(CLEAN)),
    "json": json.dumps(CLEAN, indent=1).encode(),
    "wrapped json": json.dumps({"count": 5, "data": CLEAN}).encode("utf-16"),
    "json lines": gzip.compress("\n".join(map(json.dumps, CLEAN)).encode()),
    "arff": arff().encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(form):
    assert read(FORMS[form]).to_dicts() == CLEAN


def test_spss_labels_and_missing_codes(tmp_path):
    frame = pl.DataFrame(CLEAN).with_columns(pl.col("smoker").replace_strict({"Yes": 1.0, "No": 2.0}, default=9.0))
    labels, gaps = {"smoker": {1.0: "Yes", 2.0: "No"}}, {"smoker": [9.0]}
    pyreadstat.write_sav(frame, tmp_path / "x.sav", variable_value_labels=labels, missing_ranges=gaps)
    assert read((tmp_path / "x.sav").read_bytes()).to_dicts() == CLEAN
    assert read((tmp_path / "x.sav").read_bytes(), labels=False)["smoker"].to_list() == [1, 2, 1, None, 1]


def test_arff_keeps_its_declared_order():
    assert read(FORMS["arff"])["ward"].dtype.categories.to_list() == ["Süd, 2", "None", "Nord"]


NUMBERS = "".join(f"{age},1\n" for age in range(30, 400))


@pytest.mark.parametrize(
    ("data", "cause", "options", "settled"),
    [
        (b"a;b\n1.234;x\n5.678;y\n", "'1.234' in row 2", {"decimal": ","}, [1234, 5678]),
        (b'a,b\n"1,234",x\n5,y\n', "thousands or in decimals", {"decimal": "."}, [1234, 5]),
        (
            f"a,b\n{NUMBERS}refused,1\n".encode(),
            "'refused' in row 372",
            {"missing": ["Refused"]},
            [*range(30, 400), None],
        ),
        (b"a,b\n1,x\n2-3,y\n4,z\n", "'2-3' in row 3", {"categorical": ["A"]}, ["1", "2-3", "4"]),
        (b"a,b\n1,x\nlow,y\n2,z\n", "'low' in row 3", {"numeric": ["a"]}, [1, None, 2]),
        (b"1,2\n3,4\n", "header_row=0", {"header_row": 0}, [1, 3]),
        (b"a,b,c\n1,2,3\n4,5\n6,7,8\n", "Line 3 has 2 cells", {"short_rows": True}, [1, 4, 6]),
        (workbook([["a", "b"], [1, 2]], other_sheet=["x", "y"]), "'notes', 'patients'", {"sheet": "Patients"}, [1]),
        ("a,b\nx,1\n".encode("utf-16-le"), "encoding", {"encoding": "utf-16-le"}, ["x"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_doubt_names_its_cause_and_an_option_settles_it(data, cause, options, settled):
    with pytest.raises(InputError, match=cause):
        read(data)
    assert read(data, **options).to_series().to_list() == settled


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"a,b\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 cells"),
        (b"a;b\n1,5;x\n2.5;y\n3,5;z\n", "'2.5' in row 3"),
        (b'a,b,c\n1,"x,3\n4,y,6\n7,z,9\n', "quotation mark"),
        (b'a,b,c\n1,"x,3\n4,y,6\n7,z",9\n', "quotation mark"),
        (b"a,b\n", "no rows"),
        (b'[{"a": {"b": 1}}]', "single value"),
        (b"[[" * 5000, "not valid JSON"),
        (FORMS["gzip"][:-9], "cut short"),
        (FORMS["xlsx"][:900], "xlsx"),
        (FORMS["parquet"][:-20], "Parquet"),
        (FORMS["arff"] + b"\n1,2", "Line 15"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)


def test_what_only_looks_like_something_else_is_kept():
    assert read(f"a,b\n{NUMBERS}007,1\n".encode())["a"][-1] == "007"
    assert read(b"a,b\n12345678901234567,1\n12345678901234568,1\n")["a"].n_unique() == 2
    assert read(b"a,b\n5'10\",1\n6'1\",2\nx,3\n")["a"].to_list() == ["5'10\"", "6'1\"", "x"]
    assert read(b"a,b\n+,1\n-,-\n").rows() == [("+", 1), ("-", None)]
    assert read(b"a,b\nNA,1\nEU,2\n", not_missing=["na"])["a"].to_list() == ["NA", "EU"]
    assert read(b"a,b\nAa,1\nAA,2\n", case_sensitive=True)["a"].to_list() == ["Aa", "AA"]
    assert read(b"a,b\n999,1\n120,2\n", missing=["999"])["a"].to_list() == [None, 120]
    assert read("a,b\nΨήφ,1\n".encode("cp1253"), encoding="cp1253")["a"][0] == "Ψήφ"


def zipped(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "make",
    [
        lambda: gzip.compress(b"0" * 2**20) * 20_000,
        lambda: zipped("xl/worksheets/sheet1.xml", b" " * 2**27),
        lambda: workbook([[1]], top=1_000_000, left=16_000),
        lambda: b"a," * 30_000 + b"\n1",
        lambda: b"a," * 10_000 + b"a" + b"\n" * 100_000,
        lambda: json.dumps([{f"k{at}": 1} for at in range(19_000)]).encode(),
        lambda: parquet(pl.select(**{f"c{at}": pl.repeat(True, 3_000_000) for at in range(100)})),
    ],
    ids=["gzip bomb", "zip bomb", "far cell", "columns", "cells", "sparse json", "parquet bomb"],
)
def test_input_past_a_limit_is_refused(make):
    with pytest.raises(TooLargeError):
        read(make())


@settings(max_examples=600)
@given(st.sampled_from(list(FORMS.values())), st.data())
def test_a_damaged_file_is_read_or_refused_but_never_crashes(original, data):
    damaged = bytearray(original)
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(damaged)))
        junk = st.binary(max_size=3) | st.sampled_from([b'"', b"\n", b",", b";", b"{", b"-", b"1e999", b"\n\n"])
        damaged[at : at + data.draw(st.integers(0, 12))] = data.draw(junk)
    try:
        assert not read(bytes(damaged)).is_empty()
    except InputError as error:
        assert error.message  # noqa: PT017


LETTERS = st.text('abcdefg ,;"\né', min_size=1, max_size=6)
# A quoted line break among as many delimiters as a row has is refused, as a quotation mark that was left open.
WORDS = LETTERS.filter(lambda word: "\n" not in word or word.count(",") + word.count(";") < 2).map("w{}z".format)
CELLS = st.sampled_from(
    [st.integers(-(10**6), 10**6), st.integers(-(10**6), 10**6).map(lambda n: n / 100 + 0.0001), WORDS]
)


@settings(max_examples=150)
@given(st.lists(CELLS, min_size=2, max_size=5), st.sampled_from(",;\t"), st.sampled_from(["\n", "\r\n"]), st.data())
def test_a_written_table_reads_back(kinds, delimiter, end, data):
    rows = data.draw(st.lists(st.tuples(kinds[0], *(kind | st.none() for kind in kinds[1:])), min_size=1, max_size=8))
    # Quoted lines that would each make a whole row are refused on purpose, as an unclosed quotation mark.
    for row in rows:
        quoted_lines = "".join(cell for cell in row if isinstance(cell, str) and "\n" in cell)
        assume(not quoted_lines or quoted_lines.count(delimiter) < quoted_lines.count("\n") * (len(row) - 1))
    frame = pl.DataFrame(rows, schema=[f"c{at}" for at in range(len(kinds))], orient="row")
    written = frame.write_csv(separator=delimiter, line_terminator=end).encode()
    assert read(written, decimal=".").rows() == rows


def test_an_upload_says_how_it_was_read_and_what_it_holds(local):
    rows = [
        f"P{at};{at % 28 + 1}/03/2020;Seen by doctor {at};1;{999 if at == 3 else 110 + at};{4 + at / 20:.2f};{at % 2}"
        for at in range(60)
    ]
    data = (
        "\n".join(["Export", "MRN;visit;note;site;SBP;Cholesterol;male", *rows]).replace(";4.", ";4,").encode("cp1252")
    )
    assert "decimal mark" in local.upload(data, 422)["detail"]
    data = data.replace(b";5.", b";5,").replace(b";6.", b";6,")
    dataset = local.call("POST", "/v1/datasets", data={"file": (io.BytesIO(data), "export.csv")})
    assert dataset["reading"].items() >= {"format": "csv", "delimiter": ";", "decimal": ",", "header_row": 2}.items()
    assert (dataset["name"], dataset["rows"]) == ("export.csv", 60)
    assert [column["role"] for column in dataset["columns"]] == [
        "identifier",
        "date",
        "text",
        "constant",
        *["predictor"] * 3,
    ]
    assert dataset["concepts"]["total_cholesterol"] == {"column": "Cholesterol", "unit": "mmol/L"}
    assert dataset["concepts"]["sex"] == {"column": "male", "male": 1, "female": 0}
    assert [notice["code"] for notice in dataset["warnings"]] == [*["left-out"] * 4, "impossible-values"]
    assert "P17" not in str(dataset)
    local.upload(b"", 422)


def test_an_upload_past_the_size_limit_is_refused(make_api):
    assert make_api(max_upload_mb=1).upload(b"a,b\n" + b"1,2\n" * 300_000, 413)["code"] == "too-large"


@needs_material
def test_every_public_table_uploads_and_mines(local):
    paths = [path for path in (MATERIAL / "data").iterdir() if path.suffix in (".csv", ".arff", ".gz")]
    assert len(paths) >= 16
    for path in paths:
        dataset, repeated = local.upload(path.read_bytes()), path.name == "frmgham2.csv"
        rewritten = {"unknown-codes", "unknown-words", "spellings-merged", "rare-text", "beyond-limit"}
        assert rewritten.isdisjoint(notice["code"] for notice in dataset["warnings"]), path.name
        # heart_failure.csv has a stray cell to the right of its outcome.
        varying = [column["name"] for column in dataset["columns"] if column["role"] != "constant"]
        outcome = {"column": "ANYCHD" if repeated else varying[-1]}
        spec = {"min_patients": 2, "max_conditions": 2, "one_row_per": "RANDID" if repeated else None}
        assert local.mine(dataset, outcome=outcome, **spec)["funnel"]["tested"] > 0, path.name


def giveaways(ruleset):
    return {notice["column"] for notice in ruleset["warnings"] if notice["code"] == "gives-outcome-away"}


@needs_material
def test_repeated_patients_are_refused_and_giveaway_columns_named(local):
    dataset = local.upload((MATERIAL / "data/frmgham2.csv").read_bytes())
    spec = {"outcome": {"column": "ANYCHD", "value": 1}, "max_conditions": 1}
    assert "repeated-patients" in [notice["code"] for notice in dataset["warnings"]]
    detail = local.submit(dataset, 422, **spec)["detail"]
    assert "`where`" in detail
    assert "one_row_per" in detail
    for remedy in ({"where": [condition("PERIOD", "=", 1)]}, {"one_row_per": "randid"}):
        ruleset = local.mine(dataset, **spec, **remedy)
        assert ruleset["cohort"]["mined"] == 4434
        set_aside = {leak["column"] for leak in ruleset["set_aside"]}
        assert set_aside >= {"MI_FCHD", "ANGINA", "HOSPMI", "TIMECHD"}
        assert not (set_aside | giveaways(ruleset)) & {"AGE", "SYSBP", "SEX", "TOTCHOL", "DIABETES"}
    insisting = local.mine(
        dataset, **spec, one_row_per="RANDID", include=["*", "MI_FCHD", "ANGINA", "HOSPMI", "TIMECHD"]
    )
    assert giveaways(insisting) >= {"MI_FCHD", "ANGINA", "HOSPMI", "TIMECHD"}


def test_dates_saved_as_day_numbers_are_not_mined():
    days = [45000 + day % 40 for day in range(100)]
    assert [profile_of(pl.Series(name, days)).role for name in ("AdmissionDate", "income")] == ["date", "predictor"]


def test_icd9_codes_stay_apart():
    frame = read_table(b"icd9,dx,cost\n410.1,0,410.1\n410.10,1,410.10\n250.00,1,250.00\n")
    assert frame.rows() == [("410.1", 0, 410.1), ("410.10", 1, 410.1), ("250.00", 1, 250)]


def test_an_impossible_value_meets_no_condition(local):
    rows = [f"{999 if row % 4 == 0 else 110 + row % 40},{int(row % 4 == 0 or row % 7 == 0)}" for row in range(400)]
    data = "\n".join(["sbp,chd", *rows]).encode()
    frame, job = read_table(data), {"algorithm": "apriori", "outcome": {"column": "chd", "value": 1}}
    mined = cardiorules.mine(frame, job)
    (rule,) = [rule for rule in mined.to_records() if rule["text"].startswith("sbp >= 140")]
    assert rule["counts"]["n11"] + rule["counts"]["n10"] == frame["sbp"].is_between(140, 300).sum()
    assert "impossible-values" in [notice["code"] for notice in mined.summary["warnings"]]
    sides = {side: rule[side] for side in ("antecedent", "consequent")}
    recounted = local.post("/v1/rule-scores", {"dataset_id": local.upload(data)["id"], "rules": [sides]})
    assert recounted["items"][0]["counts"] == rule["counts"]
    assert cardiorules.mine(frame, job | {"include": "all"}).summary["funnel"]["significant"]
    earlier = cardiorules.mine(frame, job | {"algorithm": "emerging"})
    wider = frame.with_columns(marker=(pl.col("chd") == 1) | (pl.int_range(400) % 9 == 0))
    assert len(cardiorules.mine(wider, job | {"algorithm": "emerging"}, extends=earlier)) > len(earlier)
