"""Uploaded tables. Each has a record in the database, and its rows in a Parquet file."""

import io
from dataclasses import fields

import polars as pl
from sqlalchemy import insert
from sqlalchemy.exc import IntegrityError

from cardiorules.backend import removals
from cardiorules.backend.database import new_id
from cardiorules.backend.records import Idempotency, Row, made_by_same_request
from cardiorules.backend.schema import datasets
from cardiorules.backend.store import Store
from cardiorules.runtime.values import Json
from cardiorules.tables.profile import Profile
from cardiorules.tables.table import Table

_LONGEST_WRITE_SECONDS = 900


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

    with store.database.begin() as connection:
        removals.schedule(connection, folder, after_seconds=_LONGEST_WRITE_SECONDS)
    store.objects.put(_table_path(folder), parquet.getvalue())

    adding = insert(datasets).values(
        id=dataset_id, tenant=tenant, name=name, folder=folder, description=description, **request._asdict()
    )
    try:
        with store.database.begin() as connection:
            removals.unschedule(connection, folder)
            return connection.execute(adding.returning(datasets)).one()
    except IntegrityError:
        original = made_by_same_request(store, datasets, tenant, request)
        if original is None:
            raise
        store.objects.remove(folder)
        return original


def without_other_outcomes(dataset: Row, job: Json) -> Json:
    """Return a job's options with all of the dataset's outcomes excluded as predictors.

    A cohort from FHIR has several outcomes, and none should predict another unless `include` asks for it.

    Args:
        dataset: The record of the dataset to mine.
        job: The options as they were sent, not yet checked.
    """
    outcomes = dataset.description["reading"].get("outcomes")
    if not outcomes or job.get("include"):
        return job
    excluded = job.get("exclude", [])
    if not isinstance(excluded, list):
        # The job's schema refuses this later, with a proper message.
        return job
    return job | {"exclude": [*excluded, *outcomes]}


def load_frame(store: Store, dataset: Row) -> pl.DataFrame:
    """Read all of a dataset's rows from the store."""
    return pl.read_parquet(store.objects.get(_table_path(dataset.folder)))


def load_table(store: Store, dataset: Row) -> Table:
    """Read a dataset from the store as a table that decodes only the columns that are asked for."""
    profiles = [_profile(column) for column in dataset.description["columns"]]
    parquet = store.objects.get(_table_path(dataset.folder))
    table = Table.from_parquet(parquet, dataset.description["rows"], profiles)
    # Version 0.1.0 kept a row of units only with the reading.
    table.units = dataset.description.get("reading", {}).get("units", {}) | table.units
    return table


def _profile(column: Json) -> Profile:
    return Profile(**{field.name: column[field.name] for field in fields(Profile) if field.name in column})


def _table_path(folder: str) -> str:
    return f"{folder}/table.parquet"
