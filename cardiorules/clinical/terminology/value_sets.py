"""Reading the codes in files of expanded FHIR ValueSets."""

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from cardiorules.clinical.terminology.terms import Code

_EXTENSIONS = "http://hl7.org/fhir/StructureDefinition"
_SIGNS_OF_A_PART = (f"{_EXTENSIONS}/valueset-toocostly", f"{_EXTENSIONS}/valueset-unclosed")


class SiteFileError(Exception):
    """A fault in one of a site's files. The message says what it is."""


def read_json(path: Path) -> Any:
    """The content of a JSON file.

    Raises:
        SiteFileError: It cannot be read, or is not JSON.
    """
    try:
        return orjson.loads(path.read_bytes().removeprefix(codecs.BOM_UTF8))
    except OSError as error:
        raise SiteFileError(f"{path} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise SiteFileError(f"{path} is not JSON in UTF-8: {error}.") from None


def codes_at(path: Path) -> list[Code]:
    """The codes in a ValueSet, in a Bundle of them, or in all the `.json` files of a folder.

    Raises:
        SiteFileError: A file holds something else, or only a part of an expansion.
    """
    files = _json_files(path) if path.is_dir() else [path]
    codes: list[Code] = []
    for file in files:
        content = read_json(file)
        try:
            for value_set in _value_sets(content):
                codes += _expanded_codes(value_set)
        except SiteFileError as error:
            raise SiteFileError(f"{file} {error}") from None
    return codes


def _json_files(folder: Path) -> list[Path]:
    # macOS leaves hidden files of the same ending beside the real ones.
    files = sorted(file for file in folder.glob("*.[jJ][sS][oO][nN]") if not file.name.startswith("."))
    if not files:
        raise SiteFileError(f"The folder {folder} holds no .json file.")
    return files


def _objects(parent: dict[str, Any], name: str) -> list[dict[str, Any]]:
    """The objects in the list `name` of a FHIR element."""
    found = parent.get(name, [])
    if not isinstance(found, list) or not all(isinstance(one, dict) for one in found):
        raise SiteFileError(f"has a `{name}` that is not a list of objects.")
    return found


def _value_sets(content: Any) -> list[dict[str, Any]]:
    resources = [content]
    if isinstance(content, dict) and content.get("resourceType") == "Bundle":
        if any(link.get("relation") == "next" for link in _objects(content, "link")):
            raise SiteFileError("is one page of a longer Bundle. Save all its ValueSets.")
        resources = [entry.get("resource") for entry in _objects(content, "entry")]
    if not resources or not all(isinstance(one, dict) and one.get("resourceType") == "ValueSet" for one in resources):
        raise SiteFileError("must hold a FHIR ValueSet, or a Bundle of ValueSets.")
    return resources


def _expanded_codes(value_set: dict[str, Any]) -> list[Code]:
    expansion = value_set.get("expansion")
    if not isinstance(expansion, dict):
        raise SiteFileError("has a ValueSet without an `expansion`. Save the result of `$expand` instead.")
    entries = list(_contained(expansion))
    _refuse_part(expansion, len(entries))
    # An abstract entry is a heading, which no record may use.
    codes = [_code(entry) for entry in entries if "code" in entry and entry.get("abstract") is not True]
    if not codes:
        raise SiteFileError("has an expansion without codes.")
    return codes


def _contained(expansion: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The entries of an expansion, however deeply they nest."""
    pending = [expansion]
    while pending:
        inner = _objects(pending.pop(), "contains")
        yield from inner
        pending += inner


def _refuse_part(expansion: dict[str, Any], entry_count: int) -> None:
    total = expansion.get("total")
    if isinstance(total, int) and total > entry_count:
        raise SiteFileError(
            f"has a partial expansion: {entry_count} of {total} codes. Expand it with a larger `count`."
        )
    extensions = _objects(expansion, "extension")
    is_marked = any(one.get("url") in _SIGNS_OF_A_PART and one.get("valueBoolean") is True for one in extensions)
    # Without a total, a page that is as long as was asked for may well have another after it.
    page_sizes = [one.get("valueInteger") for one in _objects(expansion, "parameter") if one.get("name") == "count"]
    is_full_page = total is None and entry_count in page_sizes
    if expansion.get("offset") or expansion.get("next") or is_marked or is_full_page:
        raise SiteFileError("has a partial expansion. Save the whole of it, in one page.")


def _code(entry: dict[str, Any]) -> Code:
    system = entry.get("system")
    code = entry["code"]
    if not (isinstance(system, str) and system.strip() and isinstance(code, str) and code.strip()):
        raise SiteFileError(f"has the entry {code!r}, which needs a `system` and a `code`, both as text.")
    display = entry.get("display")
    return Code(system, code, display if isinstance(display, str) else "")
