"""Erasing from rule sets and jobs the values that few patients have, when their dataset is deleted."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import orjson
from polars.exceptions import PolarsError
from sqlalchemy import ColumnElement, Connection, select, true, update

from cardiorules.backend import datasets, removals, schema
from cardiorules.backend.objects import lost_file
from cardiorules.backend.rare_values import DUE, ERASED, LIST_FILE, NAMED, NONE, UNSORTED
from cardiorules.backend.records import Row, find
from cardiorules.backend.rulesets import SUMMARY_FILE, description_of, format_of, read_file
from cardiorules.backend.storage_errors import LostFileError
from cardiorules.backend.store import Store
from cardiorules.errors import InputError
from cardiorules.results.pruning import population_conditions, pruned_files, pruned_summary, rare_values_in
from cardiorules.results.ruleset import FORMAT_VERSION
from cardiorules.results.texts import Eraser, Texts
from cardiorules.rules.conditions import Condition
from cardiorules.runtime.values import Json
from cardiorules.study.algorithm import Algorithm
from cardiorules.tables.rarity import is_plain, rare_among
from cardiorules.tables.table import Table

_EARLIER_DATASETS = "earlier_datasets"
_JOB_FIELDS = ("spec", "error", "result")
_DAMAGE = (PolarsError, orjson.JSONDecodeError)
"""What reading a file raises if it is damaged within."""

_ruleset = schema.rulesets.c
_job = schema.jobs.c


class Inherited(NamedTuple):
    """The rare `values` of the rule set that a job builds on, and the ids of the datasets that they came from."""

    values: Sequence[str] = ()
    dataset_ids: Sequence[str] = ()


def inherited_by(store: Store, tenant: str, algorithm: Algorithm) -> Inherited:
    """What a tenant's job with this `algorithm` may take over from an earlier rule set in the `store`."""
    if algorithm.earlier_ruleset is None:
        return Inherited()
    earlier = find(store, schema.rulesets, tenant, algorithm.earlier_ruleset, algorithm.earlier_option)
    if LIST_FILE not in _file_names(earlier):
        return Inherited()
    return Inherited(orjson.loads(read_file(store, earlier, LIST_FILE))["rare"], _datasets_of(earlier))


def set_rare_values_apart(
    files: dict[str, bytes], summary: Json, tables: Sequence[Table], inherited: Inherited
) -> Json:
    """Keep a new rule set's rare values out of the database, from which they could not be wholly erased.

    Args:
        files: Its files by name. If it names rare values, their list and the whole summary are added.
        summary: Its summary.
        tables: The tables that its job read.
        inherited: What it may have taken over from an earlier rule set.

    Returns:
        The description for its record. The job's options in it are as the caller wrote them.
    """
    rare_values = rare_values_in(files, summary, tables, inherited.values)
    if not rare_values:
        return description_of(summary, files)
    files[LIST_FILE] = orjson.dumps({"rare": rare_values})
    files[SUMMARY_FILE] = orjson.dumps(summary)
    erased: Json = Eraser(rare_values).in_json(summary)
    description = description_of(erased | {"spec": summary["spec"]}, files)
    if set(rare_values) & set(inherited.values):
        description[_EARLIER_DATASETS] = list(inherited.dataset_ids)
    return description


@contextmanager
def errors_without_rare_values(tables: Sequence[Table]) -> Iterator[None]:
    """Erase the rare values of a job's `tables` from an `InputError` of the `with` block, which its record keeps."""
    try:
        yield
    except InputError as error:
        texts = Texts()
        texts.add({"message": error.message})
        error.message = Eraser(rare_among(texts.values, tables)).in_sentence(error.message)
        raise


def sort_old_rulesets(
    store: Store, which: ColumnElement[bool] | None = None, most: int | None = None, only_found: bool = False
) -> None:
    """Take from the rule sets of version 0.1.0 the rare values that they do not use, and list the others.

    Args:
        store: Where they are.
        which: The condition that picks them. By default, all.
        most: The most to sort now.
        only_found: Whether to leave those for later that have no file in the storage.
    """
    rulesets = _rulesets(store, (_ruleset.rare_values == UNSORTED) & (true() if which is None else which), most)
    for ruleset in rulesets:
        if only_found and not any(store.objects.size(f"{ruleset.folder}/{name}") for name in _file_names(ruleset)):
            continue
        try:
            _sort(store, ruleset)
        except _DAMAGE:
            # It must not hold up the other rule sets, the start of the service or a deletion.
            lost_file(ruleset.folder, "damaged")
            _replace(store, ruleset, {}, NONE)
    if rulesets:
        removals.empty_log(store.database)


def _sort(store: Store, ruleset: Row) -> None:
    files = _readable_files(store, ruleset)
    tables = [_table_if_kept(store, dataset_id) for dataset_id in _datasets_of(ruleset)]
    changed = pruned_files(files, tables[0], _needed_by_publications(store, ruleset, files))
    kept_tables = [table for table in tables if table is not None]
    summary = ruleset.description["summary"]
    if not kept_tables:
        summary = pruned_summary(summary, files | changed)
    rare_values = rare_values_in(files | changed, summary, kept_tables)
    names = _file_names(ruleset)
    if rare_values:
        changed[LIST_FILE] = orjson.dumps({"rare": rare_values})
        names = [*names, LIST_FILE]
    description = ruleset.description | {"files": names, "summary": summary}
    _replace(store, ruleset, changed, NAMED if rare_values else NONE, description)
    # A dataset may have been deleted meanwhile, when this rule set was not yet known to name its values.
    with store.database.begin() as connection:
        for dataset_id in _datasets_of(ruleset):
            if connection.scalar(select(schema.datasets.c.id).filter_by(id=dataset_id)) is None:
                mark_due(connection, ruleset.tenant, dataset_id)


def mark_due(connection: Connection, tenant: str, dataset_id: str) -> None:
    """Note, in the transaction that deletes a tenant's dataset, the rule sets that name its rare values."""
    naming = connection.execute(select(schema.rulesets).filter_by(tenant=tenant, rare_values=NAMED)).all()
    due_ids = [ruleset.id for ruleset in naming if dataset_id in _datasets_of(ruleset)]
    connection.execute(update(schema.rulesets).where(_ruleset.id.in_(due_ids)).values(rare_values=DUE))


def erase_due(store: Store) -> None:
    """Erase the rare values of the store's rule sets whose dataset is gone. After a fault it can be done again."""
    for ruleset in _rulesets(store, _ruleset.rare_values == DUE):
        files = _readable_files(store, ruleset)
        listed = files.pop(LIST_FILE, None)
        # The list is empty if another process has just done the work.
        if listed and (values := orjson.loads(listed)["rare"]):
            needed = _needed_by_publications(store, ruleset, files)
            spared = {value for condition in needed for value in condition.values}
            _erase(store, ruleset, files, Eraser(values, spared))
        # The list goes last, since a second try needs it.
        if removals.empty_log(store.database):
            _replace(store, ruleset, {LIST_FILE: orjson.dumps({"rare": []})}, ERASED)


def _erase(store: Store, ruleset: Row, files: Mapping[str, bytes], eraser: Eraser) -> None:
    for name, data in files.items():
        try:
            erased = eraser.in_file(name, data)
        except _DAMAGE:
            erased = b""
        if erased is not None:
            store.objects.put(f"{ruleset.folder}/{name}", erased)
    description = ruleset.description | {"summary": eraser.in_json(ruleset.description["summary"])}
    _replace(store, ruleset, {}, DUE, description)


def eraser_for_jobs(store: Store, dataset: Row) -> Eraser:
    """The eraser of a dataset's rare values that its jobs' options, errors and results quote."""
    texts = Texts()
    with store.database.connect() as connection:
        for job in _jobs_reading(connection, dataset.id):
            texts.add([getattr(job, field) for field in _JOB_FIELDS])
    values = {value for value in texts.values if not is_plain(value)}
    if not values:
        return Eraser(())
    try:
        return Eraser(rare_among(values, [datasets.load_table(store, dataset)]))
    except (LostFileError, *_DAMAGE):
        return Eraser(values - texts.columns)


def erase_in_jobs(connection: Connection, dataset_id: str, eraser: Eraser) -> None:
    """Apply an eraser to the jobs that read a dataset, in the transaction that deletes it."""
    for job in _jobs_reading(connection, dataset_id):
        fields = {field: getattr(job, field) for field in _JOB_FIELDS}
        erased = eraser.in_json(fields)
        if erased != fields:
            connection.execute(update(schema.jobs).where(_job.id == job.id).values(**erased))


def _jobs_reading(connection: Connection, dataset_id: str) -> Sequence[Row]:
    readers = select(schema.job_inputs.c.job_id).filter_by(input_id=dataset_id)
    is_failed_part = _job.parent_id.in_(readers) & (_job.state == "failed")
    return connection.execute(select(schema.jobs).where(_job.id.in_(readers) | is_failed_part)).all()


def _rulesets(store: Store, which: ColumnElement[bool], most: int | None = None) -> list[Row]:
    with store.database.connect() as connection:
        found = connection.execute(select(schema.rulesets).where(which).limit(most)).all()
    return [ruleset for ruleset in found if format_of(ruleset) <= FORMAT_VERSION]


def _datasets_of(ruleset: Row) -> list[str]:
    """The id of a rule set's table of patients, then those of its linked tables and of inherited values."""
    links = ruleset.description["summary"]["spec"].get("links") or ()
    earlier_ids = ruleset.description.get(_EARLIER_DATASETS, ())
    return [ruleset.dataset_id, *(link["dataset_id"] for link in links), *earlier_ids]


def _needed_by_publications(store: Store, ruleset: Row, files: Mapping[str, bytes]) -> list[Condition]:
    """The conditions of a rule set's published populations. Without their values, no call could be answered."""
    with store.database.connect() as connection:
        versions = connection.execute(select(schema.publications).filter_by(ruleset_id=ruleset.id)).all()
    with suppress(*_DAMAGE):
        return population_conditions(files, [version.description["population"] for version in versions])
    return []


def _table_if_kept(store: Store, dataset_id: str) -> Table | None:
    with store.database.connect() as connection:
        dataset = connection.execute(select(schema.datasets).filter_by(id=dataset_id)).first()
    with suppress(LostFileError):
        return None if dataset is None else datasets.load_table(store, dataset)
    return None


def _file_names(ruleset: Row) -> list[str]:
    return list(ruleset.description["files"])


def _readable_files(store: Store, ruleset: Row) -> dict[str, bytes]:
    files = {}
    for name in _file_names(ruleset):
        with suppress(LostFileError):
            files[name] = read_file(store, ruleset, name)
    return files


def _replace(
    store: Store, ruleset: Row, files: Mapping[str, bytes], state: str, description: Json | None = None
) -> None:
    """Write some of a rule set's files anew, and then record its new state, unless another process has done so."""
    for name, data in files.items():
        store.objects.put(f"{ruleset.folder}/{name}", data)
    changes: Json = {"rare_values": state} | ({"description": description} if description else {})
    is_as_found = (_ruleset.id == ruleset.id) & (_ruleset.rare_values == ruleset.rare_values)
    with store.database.begin() as connection:
        if connection.execute(update(schema.rulesets).where(is_as_found).values(**changes)).rowcount:
            return
        state_now = connection.scalar(select(_ruleset.rare_values).filter_by(id=ruleset.id))
        if state_now is None:
            removals.schedule(connection, ruleset.folder)
        elif state_now == ERASED and ruleset.rare_values == UNSORTED:
            # What was just written is from before the erasure.
            connection.execute(update(schema.rulesets).filter_by(id=ruleset.id).values(rare_values=DUE))
