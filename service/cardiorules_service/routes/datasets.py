import io
import shutil
from dataclasses import fields
from typing import Any

from flask import Response, request
from werkzeug.exceptions import ClientDisconnected

from cardiorules.backend import datasets, deletion, records, schema
from cardiorules.errors import InputError
from cardiorules.readers import fhir_bulk, read_table, unpack
from cardiorules.readers.reading import Reading, ReadOptions
from cardiorules.tables.description import describe_table
from cardiorules.tables.table import Table
from cardiorules_service.answers import answer, nothing, page_of_records
from cardiorules_service.context import caller, own, site_codes, store
from cardiorules_service.routing import ANALYST, IDEMPOTENCY_KEY, Routes, idempotency
from cardiorules_service.schemas.common import PageQuerySchema, list_of
from cardiorules_service.schemas.datasets import DatasetSchema, UploadQuerySchema

routes = Routes("datasets", "Tables of patients, a row each.")

_CUT_SHORT = "The upload was cut short. Send it again."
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
    requestBody=_UPLOAD,
    parameters=[IDEMPOTENCY_KEY],
)
def upload_dataset(query: dict[str, Any]) -> Response:
    """Upload a table.

    CSV, TSV, Excel, ARFF, Parquet, JSON, JSON Lines, SPSS or FHIR Bulk Data, gzipped or not, as the body or as a
    multipart file. The answer profiles the columns and says how the file was read. A dataset never changes.
    """
    data, file_name = _upload()
    request_key = idempotency(data)
    dataset = records.earlier(store(), schema.datasets, caller().tenant, request_key)
    if dataset is None:
        options = {option.name: query[option.name] for option in fields(ReadOptions) if option.name in query}
        reading = Reading(ReadOptions(**options))
        data = unpack(data, reading)
        if query.get("format") == "fhir" or ("format" not in query and fhir_bulk.is_bulk_data(data)):
            frame = fhir_bulk.read_cohort(data, query.get("risk_factors", "before"), reading, site_codes())
        else:
            frame = read_table(data, reading)
        del data
        description = describe_table(Table.from_frame(frame), reading.notices) | {"reading": reading.choices}
        dataset = datasets.save(store(), caller().tenant, query.get("name", file_name), frame, description, request_key)
    return answer(_describe(dataset), 201, {"Location": f"/v1/datasets/{dataset.id}"})


def _upload() -> tuple[bytes, str | None]:
    request.max_content_length = store().settings.max_upload_mb * 2**20
    source, name, buffer = request.stream, None, io.BytesIO()
    if request.mimetype == "multipart/form-data":
        files = [file for _, file in request.files.items(multi=True)]
        if len(files) != 1 or request.form:
            raise InputError("file", "Send exactly one file in the form. Options go in the query string.")
        source, name = files[0].stream, "".join(filter(str.isprintable, files[0].filename or ""))[:200] or None
    try:
        shutil.copyfileobj(source, buffer, 2**20)
    except OSError:
        raise ClientDisconnected(_CUT_SHORT) from None
    # The server takes a closed connection for the end of the body, and half a table would pass for a whole one.
    if source is request.stream and buffer.tell() < (request.content_length or 0):
        raise ClientDisconnected(_CUT_SHORT)
    if not buffer.tell():
        raise InputError("file", "The file is empty. With curl, send it as `--data-binary @FILE`.")
    return buffer.getvalue(), name


@routes.operation("GET /v1/datasets", ANALYST, list_of(DatasetSchema), query=PageQuerySchema)
def list_datasets(query: dict[str, Any]) -> Response:
    """List datasets, newest first."""
    return page_of_records(schema.datasets, query, _describe)


@routes.operation("GET /v1/datasets/<dataset_id>", ANALYST, DatasetSchema)
def get_dataset(dataset_id: str) -> Response:
    """Get a dataset's profile."""
    return answer(_describe(own(schema.datasets, dataset_id)))


@routes.operation("DELETE /v1/datasets/<dataset_id>", ANALYST, status=204)
def delete_dataset(dataset_id: str) -> Response:
    """Delete a dataset and its stored rows.

    Its unfinished jobs are cancelled. Its rule sets hold counts, not rows, and stay until they are deleted.
    """
    deletion.delete_dataset(store(), own(schema.datasets, dataset_id).id)
    return nothing()


def _describe(dataset: records.Row) -> dict[str, Any]:
    return {
        "id": dataset.id,
        "name": dataset.name,
        "created_at": records.moment(dataset.created_at),
        **dataset.description,
    }
