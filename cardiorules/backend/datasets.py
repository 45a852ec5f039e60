"""Uploaded tables: a record each, and the rows as Parquet."""

import io
from dataclasses import fields
from typing import Any

import polars as pl
from sqlalchemy import insert
from sqlalchemy.exc import IntegrityError

from cardiorules.backend import removals
from cardiorules.backend.database import new_id
from cardiorules.backend.records import Idempotency, Row, earlier
from cardiorules.backend.schema import datasets
from cardiorules.backend.store import Store
from cardiorules.tables.profile import Profile
from cardiorules.tables.table import Table

_LONGEST_WRITE = 900


def save(
    store: Store, tenant: str, name: str | None, frame: pl.DataFrame, description: dict[str, Any], request: Idempotency
) -> Row:
    dataset_id, parquet = new_id(), io.BytesIO()
    folder = f"datasets/{dataset_id}"
    frame.write_parquet(parquet, compression="lz4", statistics=False)
    with store.database.begin() as connection:
        removals.note(connection, folder, after_seconds=_LONGEST_WRITE)
    store.objects.put(f"{folder}/table.parquet", parquet.getvalue())
    values = {"tenant": tenant, "name": name, "folder": folder, "description": description, **request._asdict()}
    try:
        with store.database.begin() as connection:
            removals.withdraw(connection, folder)
            return connection.execute(insert(datasets).values(id=dataset_id, **values).returning(datasets)).one()
    except IntegrityError:
        if twin := earlier(store, datasets, tenant, request):
            store.objects.remove(folder)
            return twin
        raise


def without_other_outcomes(dataset: Row, job: dict[str, Any]) -> dict[str, Any]:
    """A cohort from FHIR has several outcomes, and none should predict another unless `include` asks for it."""
    outcomes = dataset.description["reading"].get("outcomes")
    if not outcomes or job.get("include") or not isinstance(job.get("exclude", []), list):
        return job
    return job | {"exclude": [*job.get("exclude", ()), *outcomes]}


def load_frame(store: Store, dataset: Row) -> pl.DataFrame:
    return pl.read_parquet(store.objects.get(f"{dataset.folder}/table.parquet"))


def load_table(store: Store, dataset: Row) -> Table:
    """For questions that need only a few of the columns."""
    profiles = [
        Profile(*(column[field.name] for field in fields(Profile))) for column in dataset.description["columns"]
    ]
    return Table.from_parquet(
        store.objects.get(f"{dataset.folder}/table.parquet"), dataset.description["rows"], profiles
    )
