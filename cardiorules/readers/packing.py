"""Packed uploads: gzip, and a zip that holds one table."""

import gzip
import io
import re
import zipfile
import zlib
from pathlib import PurePosixPath

from cardiorules.errors import InputError, listed
from cardiorules.readers.formats import fhir_bulk
from cardiorules.readers.limits import check_unpacked, read_unpacked
from cardiorules.readers.reading import Reading

_GZIP_SIGNATURE = b"\x1f\x8b"
_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_MOST_LAYERS = 2
_DAMAGED_ZIP = (zipfile.BadZipFile, zlib.error, OSError, EOFError, NotImplementedError, RuntimeError, ValueError)
_WORKBOOK_PART = re.compile(r"xl/|content\.xml$")
_SYSTEM_FILE = re.compile(r"(^|/)(\.[^/.]|~\$|__MACOSX/|Thumbs\.db$|desktop\.ini$)")
_ABOUT_THE_DATA = re.compile(
    r"read[ _-]?me|licen[cs]e|codebook|dictionary|^(notes?|index|citation|changelog|manifest|metadata|sha\d+sums)$",
    re.IGNORECASE,
)
_NO_TABLE = {
    *(".md", ".rst", ".pdf", ".doc", ".docx", ".rtf", ".htm", ".html", ".xml", ".png", ".jpg", ".jpeg", ".log"),
    *(".r", ".py", ".ipynb", ".do", ".sas", ".sps", ".sas7bcat", ".names", ".yaml", ".yml", ".bib"),
}


def unpack(data: bytes, reading: Reading) -> bytes:
    """Take a file out of its gzip or zip. Workbooks and FHIR exports are zips that their own readers open.

    Args:
        data: The upload, whose size limits what all its layers may unpack to.
        reading: May name the zip's member to read, and is told what was unpacked.
    """
    packed_size = len(data)
    for _ in range(_MOST_LAYERS):
        if data.startswith(_GZIP_SIGNATURE):
            data = _gunzip(data, packed_size)
            reading.choices.setdefault("compression", "gzip")
        elif data.startswith(_ZIP_SIGNATURES) and not _is_fhir(data, reading):
            data = _unzip(data, packed_size, reading)
    return data


def _gunzip(data: bytes, packed_size: int) -> bytes:
    try:
        return read_unpacked(gzip.GzipFile(fileobj=io.BytesIO(data)), packed_size)
    except (OSError, EOFError, zlib.error):
        raise InputError("file", "The gzip data are damaged or cut short. Pack the file again.") from None


def _is_fhir(data: bytes, reading: Reading) -> bool:
    if reading.options.format:
        return reading.options.format in fhir_bulk.FORMAT.names
    recognises = fhir_bulk.FORMAT.recognises
    return not reading.options.member and recognises is not None and recognises(data)


def _unzip(data: bytes, packed_size: int, reading: Reading) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if any(map(_WORKBOOK_PART.match, archive.namelist())):
                check_unpacked(sum(member.file_size for member in archive.infolist()), packed_size)
                return data
            names = [name for name in archive.namelist() if not name.endswith("/") and not _SYSTEM_FILE.search(name)]
            table = _choose_member(names, reading.options.member)
            catalogues = [name for name in names if name.lower().endswith(".sas7bcat")]
            wanted = [table, *catalogues] if len(catalogues) == 1 else [table]
            # zipfile never unpacks more than the size that a member declares.
            check_unpacked(sum(archive.getinfo(name).file_size for name in wanted), packed_size)
            contents = [_read_member(archive, name) for name in wanted]
    except InputError:
        raise
    except _DAMAGED_ZIP:
        cause = "This zip or .xlsx file is damaged, cut short or has a password."
        raise InputError("file", f"{cause} Save it again without one.") from None
    reading.choices.setdefault("compression", "zip")
    reading.choices["member"] = table
    if len(contents) > 1:
        reading.sas_catalogue = contents[1]
    return contents[0]


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as stream:
        return stream.read(archive.getinfo(name).file_size)


def _choose_member(names: list[str], wanted: str | None) -> str:
    """Choose the member that was asked for, or else the only one that may hold a table."""
    if wanted:
        candidates = [name for name in names if wanted in (name, PurePosixPath(name).name)]
    else:
        tables = [name for name in names if PurePosixPath(name).suffix.lower() not in _NO_TABLE]
        tables = [name for name in tables if not name.endswith(".rels")]
        if not tables:
            raise InputError("file", "This zip file or document holds no table.")
        candidates = [name for name in tables if not _ABOUT_THE_DATA.search(PurePosixPath(name).stem)] or tables
    if len(candidates) != 1:
        shown = listed(name[:100] for name in candidates or names)
        raise InputError("member", f"Name the file of the zip to read with `member`: {shown}.")
    return candidates[0]
