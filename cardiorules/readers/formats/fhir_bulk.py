"""FHIR Bulk Data exports: NDJSON with a resource a line, as one file or as a zip of several."""

import codecs
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator

import orjson
import polars as pl

from cardiorules.clinical.fhir.elements import string
from cardiorules.errors import InputError
from cardiorules.readers.fhir_cohort import read_cohort
from cardiorules.readers.format import Format
from cardiorules.readers.limits import check_unpacked, read_unpacked
from cardiorules.readers.reading import Reading
from cardiorules.runtime.values import Json

_ZIP_SIGNATURE = b"PK"
_FIRST_RESOURCE = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{[^\n]*?"resourceType"\s*:')
_LOG_OR_HIDDEN = re.compile(r"(^|/)(\.|log\.)")


def _recognises(data: bytes) -> bool:
    if not data.startswith(_ZIP_SIGNATURE):
        return _FIRST_RESOURCE.match(data[: 2**20]) is not None
    try:
        names = zipfile.ZipFile(io.BytesIO(data)).namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return False
    return any(".ndjson" in name for name in names)


def _read(data: bytes, reading: Reading) -> pl.DataFrame:
    return read_cohort(_resources(data), reading)


def _resources(data: bytes) -> Iterator[Json]:
    for label, content in _files(data):
        lines = io.BytesIO(content.removeprefix(codecs.BOM_UTF8))
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                resource = orjson.loads(line)
            except orjson.JSONDecodeError:
                resource = None
            if not string(resource, "resourceType"):
                remedy = "Send NDJSON, a resource a line."
                raise InputError("file", f"Line {number} of {label} is not a FHIR resource. {remedy}")
            yield resource


def _files(data: bytes) -> Iterator[tuple[str, bytes]]:
    """Yield each NDJSON file of the export: what a message should call it, and its content."""
    if not data.startswith(_ZIP_SIGNATURE):
        yield "the file", data
        return
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            unpacked_size = 0
            for member in archive.infolist():
                if not _holds_resources(member.filename):
                    continue
                content = _unpack_member(archive, member, len(data))
                unpacked_size += len(content)
                check_unpacked(unpacked_size, len(data))
                yield repr(member.filename[:100]), content
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, NotImplementedError, RuntimeError):
        raise InputError("file", "The zip file is damaged or encrypted. Pack it again.") from None


def _holds_resources(file_name: str) -> bool:
    # An export's log and the shadow files of macOS are no part of the data.
    return file_name.endswith((".ndjson", ".ndjson.gz")) and not _LOG_OR_HIDDEN.search(file_name)


def _unpack_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, packed_size: int) -> bytes:
    with archive.open(member) as stream:
        if member.filename.endswith(".gz"):
            return read_unpacked(gzip.GzipFile(fileobj=stream), packed_size)
        return read_unpacked(stream, packed_size)


FORMAT = Format(
    names=("fhir",),
    # NDJSON is UTF-8 by definition, and may come in a zip, so it is not decoded first.
    is_text=False,
    recognises=_recognises,
    read=_read,
    finish=None,
    options=("risk_factors",),
)
