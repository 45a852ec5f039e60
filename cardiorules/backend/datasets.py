"""Uploaded tables. Each has a record in the database, its rows in a Parquet file and its description in JSON."""

import io
from dataclasses import asdict, fields

import orjson
import polars as pl
from sqlalchemy import insert
from sqlalchemy.exc import IntegrityError

from cardiorules.backend import removals
from cardiorules.backend.database import new_id
from cardiorules.backend.records import Idempotency, Row, made_by_same_request
from cardiorules.backend.schema import datasets
from cardiorules.backend.storage_errors import LostFileError
from cardiorules.backend.store import Store
from cardiorules.runtime.values import Json
from cardiorules.tables.notices import Notice
from cardiorules.tables.profile import Profile
from cardiorules.tables.table import Table


def save(
    store: Store, tenant: str, name: str | None, frame: pl.DataFrame, description: Json, request: Idempotency
) -> Row:
    """Store a table as a new dataset.

    Args:
        store: Where to keep it.
        tenant: Its owner.
        name: The uploader's name for it.
        frame: Its rows.
        description: What the API says of it: its size, its columns' profiles and how it was read.
        request: The upload's Idempotency-Key and digest.

    Returns:
        The new record, or that of the same request if it arrived twice at once.
    """
    dataset_id = new_id()
    folder = f"datasets/{dataset_id}"
    parquet = io.BytesIO()
    frame.write_parquet(parquet, compression="lz4", statistics=False)

    # A description quotes cells, and a database keeps copies of what it has held. So it is a file too.
    adding = insert(datasets).values(
        id=dataset_id, tenant=tenant, name=name, folder=folder, description={"rows": frame.height}, **request._asdict()
    )
    try:
        with removals.writing(store, folder):
            store.objects.put(_table_path(folder), parquet.getvalue())
            store.objects.put(_description_path(folder), orjson.dumps(description))
            with store.database.begin() as connection:
                removals.take_into_use(connection, folder)
                return connection.execute(adding.returning(datasets)).one()
    except IntegrityError:
        original = made_by_same_request(store, datasets, tenant, request)
        if original is None:
            raise
        store.objects.remove(folder)
        return original


def description_of(store: Store, dataset: Row) -> Json:
    """Read from the store what the API says of a dataset."""
    # Version 0.1.0 kept it in the record.
    if "columns" in dataset.description:
        return dict(dataset.description)
    return dict(orjson.loads(store.objects.get(_description_path(dataset.folder))))


def shown_description_of(store: Store, dataset: Row) -> Json:
    """Like `description_of`, but a lost file gives a warning, so that the dataset can still be listed and deleted."""
    try:
        return description_of(store, dataset)
    except LostFileError as error:
        warning = asdict(Notice(error.code, str(error)))
        return {**dataset.description, "columns": [], "concepts": {}, "warnings": [warning], "reading": {}}


def load_frame(store: Store, dataset: Row) -> pl.DataFrame:
    """Read all of a dataset's rows from the store."""
    return pl.read_parquet(store.objects.get(_table_path(dataset.folder)))


def load_table(store: Store, dataset: Row) -> Table:
    """Read a dataset from the store as a table that decodes only the columns that are asked for."""
    profiles = [_profile(column) for column in description_of(store, dataset)["columns"]]
    parquet = store.objects.get(_table_path(dataset.folder))
    table = Table.from_parquet(parquet, dataset.description["rows"], profiles)
    # Version 0.1.0 kept a row of units only with the reading.
    table.units = dataset.description.get("reading", {}).get("units", {}) | table.units
    return table


def stored_bytes(store: Store, dataset: Row) -> int:
    """Measure a dataset's file in the store."""
    return store.objects.size(_table_path(dataset.folder))


def _profile(column: Json) -> Profile:
    return Profile(**{field.name: column[field.name] for field in fields(Profile) if field.name in column})


def _table_path(folder: str) -> str:
    return f"{folder}/table.parquet"


def _description_path(folder: str) -> str:
    return f"{folder}/description.json"
