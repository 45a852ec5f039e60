"""The routes that upload, list, show and delete datasets."""

from contextlib import suppress

from flask import Response, request
from sqlalchemy import select

from cardiorules.backend import datasets, deletion, rare_values, records, schema
from cardiorules.backend.storage_errors import StorageError
from cardiorules.errors import InputError
from cardiorules.readers import Reading, ReadOptions, read_table
from cardiorules.readers.dataset import describe_dataset
from cardiorules.runtime.values import Json
from cardiorules_service.answers import answer, location, no_content, page_of_records
from cardiorules_service.context import caller, find_record, site_codes, store
from cardiorules_service.load.admission import heavy, take_turn
from cardiorules_service.load.spools import too_large
from cardiorules_service.routing import ANALYST, IDEMPOTENCY_KEY, Routes, idempotency
from cardiorules_service.ruleset_cache import FEW_RULES, count_at_most
from cardiorules_service.schemas.common import PageQuerySchema, list_of
from cardiorules_service.schemas.datasets import DatasetSchema, UploadQuerySchema
from cardiorules_service.unread import count_unread

routes = Routes("datasets", "Tables of patients, a row each.")

_MOST_LIGHT_TABLE_BYTES = 32 * 2**20
_LONGEST_NAME = 200
_FILE = {"type": "string", "format": "binary"}
_UPLOAD = {
    "required": True,
    "content": {
        "application/octet-stream": {"schema": _FILE},
        "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}},
    },
}


@routes.operation(
    "POST /v1/datasets",
    ANALYST,
    DatasetSchema,
    201,
    query=UploadQuerySchema,
    is_upload=True,
    requestBody=_UPLOAD,
    parameters=[IDEMPOTENCY_KEY],
)
def upload_dataset(query: Json) -> Response:
    """Upload a table.

    CSV, TSV, Excel, ARFF, Parquet, JSON, JSON Lines, SPSS, Stata, SAS or FHIR Bulk Data, as it is, gzipped or zipped,
    as the body or as a multipart file. The answer profiles the columns and says how the file was read. A dataset never
    changes.
    """
    data, file_name = _receive_file()
    request_key = idempotency(data)
    tenant = caller().tenant
    dataset = records.made_by_same_request(store(), schema.datasets, tenant, request_key)
    if dataset is None:
        name = query.pop("name", file_name)
        reading = Reading(ReadOptions(**query), code_lists=site_codes())
        frame = read_table(data, reading)
        del data  # A large file should not stay in memory while its table is profiled and saved.
        description = describe_dataset(reading.as_table(frame), reading)
        dataset = datasets.save(store(), tenant, name, frame, description, request_key)
        count_unread(reading.unread)
    return answer(_describe(dataset), 201, location(f"/v1/datasets/{dataset.id}"))


def _receive_file() -> tuple[bytes, str | None]:
    """Return the uploaded file's content, and its name if it was sent with one."""
    if request.mimetype == "multipart/form-data":
        data, file_name = _receive_form_file()
    else:
        data = request.stream.read()
        file_name = None
    limit = store().settings.max_upload_mb * 2**20
    if len(data) > limit:
        raise too_large(limit)
    if not data:
        raise InputError("file", "The file is empty. With curl, send it as `--data-binary @FILE`.")
    return data, file_name


def _receive_form_file() -> tuple[bytes, str | None]:
    files = [file for _, file in request.files.items(multi=True)]
    if len(files) != 1 or request.form:
        raise InputError("file", "Send exactly one file in the form. Options go in the query string.")
    (file,) = files
    printable_name = "".join(filter(str.isprintable, file.filename or ""))
    return file.stream.read(), printable_name[:_LONGEST_NAME] or None


@routes.operation("GET /v1/datasets", ANALYST, list_of(DatasetSchema), query=PageQuerySchema)
def list_datasets(query: Json) -> Response:
    """List datasets, newest first."""
    take_turn()
    return page_of_records(schema.datasets, query, _describe)


@routes.operation("GET /v1/datasets/<dataset_id>", ANALYST, DatasetSchema)
def get_dataset(dataset_id: str) -> Response:
    """Get a dataset's profile."""
    return answer(_describe(find_record(schema.datasets, dataset_id)))


@routes.operation("DELETE /v1/datasets/<dataset_id>", ANALYST, status=204)
def delete_dataset(dataset_id: str) -> Response:
    """Delete a dataset and its stored rows.

    Its unfinished jobs are cancelled. Its rule sets stay, without the values that fewer than five patients had.
    """
    dataset = find_record(schema.datasets, dataset_id)
    if _has_much_to_erase(dataset):
        heavy()
    deletion.delete_dataset(store(), dataset.id)
    return no_content()


def _has_much_to_erase(dataset: records.Row) -> bool:
    """Whether deleting a dataset may search a large table for rare values, or rewrite a large rule set."""
    # If the storage is down, the record is still deleted, and the sweeper does the rest.
    with suppress(StorageError):
        if datasets.stored_bytes(store(), dataset) > _MOST_LIGHT_TABLE_BYTES:
            return True
    may_name_values = schema.rulesets.c.rare_values.in_([rare_values.NAMED, rare_values.UNSORTED])
    finding = select(schema.rulesets).filter_by(dataset_id=dataset.id).where(may_name_values)
    with store().database.connect() as connection:
        rulesets = connection.execute(finding).all()
    return any(count_at_most(ruleset, "tested") > FEW_RULES for ruleset in rulesets)


def _describe(dataset: records.Row) -> Json:
    return {
        "id": dataset.id,
        "name": dataset.name,
        "created_at": records.iso_time(dataset.created_at),
        **datasets.shown_description_of(store(), dataset),
    }
