"""The decoding of text files."""

import codecs

import charset_normalizer
import polars as pl

from cardiorules.errors import InputError
from cardiorules.readers.reading import Reading
from cardiorules.tables.notices import Notice

_USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_NOT_WESTERN = (
    r"[À-ÖØ-öø-ÿ]{3}"  # A run of accented letters: Greek, Cyrillic, Hebrew, Arabic.
    r"|(?:^|\PL)[À-ÖØ-öø-ÿ][¡-ÿ&&[^«»°²³]]+(?:\PL|$)"  # A word without a plain letter: Chinese, Japanese, Korean.
    r"|\pL[¡-©¬¯³¹¼-¿ƒ†‡‰„]\pL|\p{Ll}[À-ÖØ-ÞŠŽŒ]|Ÿ"  # A sign or a capital inside a word: Polish, Mac, DOS.
    r"|[ÐðÞþý]"  # The letters of Icelandic: Turkish, Croatian.
    r"|[ÃÂ][\xa0-¿]"  # UTF-8 with a stray byte.
)
"""What other code pages give when they are read as Windows-1252."""


def decode(data: bytes, reading: Reading) -> bytes:
    """Turn text of any usual encoding and line end into UTF-8 with line feeds.

    Args:
        data: The file's content.
        reading: May name the encoding, and is told which one was used.
    """
    wanted = reading.options.encoding
    matches = charset_normalizer.from_bytes(
        data,
        cp_isolation=[wanted] if wanted else _USUAL_ENCODINGS,
        # Tables are all "chaos" to a judge of prose; the first encoding that decodes them is the right one.
        threshold=float("inf"),
        preemptive_behaviour=False,
    )
    utf8_matches = [match for match in matches if "utf_8" in match.could_be_from_charset]
    best = utf8_matches[0] if utf8_matches else matches.best()
    if best is None:
        raise _not_text(wanted)

    is_plain_utf8 = bool(utf8_matches) and not data.startswith(codecs.BOM_UTF8)
    text = data if is_plain_utf8 else str(best).lstrip("\ufeff").encode()
    if b"\0" in text:
        line = text.count(b"\n", 0, text.index(b"\0")) + 1
        remedy = "Remove it, or if the file is UTF-16 or UTF-32, say so with `encoding`."
        raise InputError("encoding", f"Line {line} holds a NUL byte, which no table of text has. {remedy}")
    if not wanted and not utf8_matches and best.encoding == "cp1252":
        _check_western(text, reading)
    reading.choices["encoding"] = "utf_8" if utf8_matches else best.encoding
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text


def _check_western(text: bytes, reading: Reading) -> None:
    """Refuse text that Windows-1252 has garbled. Any bytes decode in it, and no library tells code pages apart."""
    remedy = "name its code page with `encoding`, such as `cp1250`, `cp1251`, `cp1253`, `gbk` or `shift_jis`."
    if pl.Series([text]).cast(pl.String).str.contains(_NOT_WESTERN).item():
        cause = "This text is not UTF-8, and seems garbled as Windows-1252 (`cp1252`)."
        raise InputError("encoding", f"{cause} Save it as UTF-8, or {remedy}")
    message = f"The file is not UTF-8, and was read as Windows-1252. If letters look wrong, {remedy}"
    reading.notices.append(Notice("encoding", message))


def _not_text(wanted: str | None) -> InputError:
    tried = wanted or "UTF-8, UTF-16 or Windows-1252"
    return InputError("encoding", f"This is not {tried} text, nor a known format. Name its encoding with `encoding`.")
