"""The files in `data/`, which hold what the released version stored, answered and documented.

`make_home.py` writes them with the released code, so this module imports nothing of the project.
"""

import io
import json
import lzma
import re
import zipfile
from functools import cache
from pathlib import Path

import obstore.store
import polars as pl
import sqlalchemy

DATA = Path(__file__).with_name("data")
LANGUAGES = ("bash", "python")


@cache
def index():
    """The home's `datasets`, `rulesets` and `jobs` as ids by name, its `keys` by name, and one `idempotent` call."""
    return json.loads((DATA / "index.json").read_text())


@cache
def answers():
    """The recorded calls in order, each with its `method`, `path`, `body` and the `content` of its answer."""
    return json.loads(lzma.decompress((DATA / "answers.json.xz").read_bytes()))


def manual_examples():
    """The code blocks of the released manual, unchanged, by page and then by language."""
    return json.loads((DATA / "manual.json").read_text())


def examples_in(checkout):
    """The code blocks of the manual in a checkout, by page and then by language."""
    examples = {}
    for page in [checkout / "README.md", *sorted(checkout.glob("docs/*.md"))]:
        text = page.read_text()
        blocks = {language: re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL) for language in LANGUAGES}
        if any(blocks.values()):
            examples[page.relative_to(checkout).as_posix()] = blocks
    return examples


def content_of(response):
    """The body of an answer as plain values. An export becomes a list of values for each column's name."""
    if response.is_json:
        return response.json
    if response.mimetype == "text/csv":
        return pl.read_csv(response.data, infer_schema_length=None).to_dict(as_series=False)
    if response.mimetype == "application/vnd.apache.parquet":
        return pl.read_parquet(io.BytesIO(response.data)).to_dict(as_series=False)
    return response.text


def restore_records(database_url):
    """Fill an empty database with the released tables and rows.

    The tables come from the released SQL and not from today's first migration, which someone may have edited.
    """
    engine = sqlalchemy.create_engine(database_url)
    statements = (DATA / f"schema.{engine.dialect.name}.sql").read_text().split(";\n")
    records = json.loads((DATA / "records.json").read_text())
    with engine.begin() as connection:
        for statement in filter(str.strip, statements):
            connection.exec_driver_sql(statement)
        for name, rows in records.items():
            columns = map(sqlalchemy.column, rows[0])
            connection.execute(sqlalchemy.table(name, *columns).insert(), rows)
    engine.dispose()


def restore_objects(storage_url):
    """Put the released objects into a folder or a bucket, byte for byte."""
    storage = obstore.store.from_url(storage_url)
    with zipfile.ZipFile(DATA / "objects.zip") as archive:
        for path in archive.namelist():
            storage.put(path, archive.read(path))
