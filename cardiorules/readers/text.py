"""The decoding of text files."""

import codecs

import charset_normalizer

from cardiorules.errors import InputError
from cardiorules.readers.reading import Reading

_USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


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
        raise _not_text(wanted)
    reading.choices["encoding"] = "utf_8" if utf8_matches else best.encoding
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text


def _not_text(wanted: str | None) -> InputError:
    tried = wanted or "UTF-8, UTF-16 or Windows-1252"
    return InputError("encoding", f"This is not {tried} text, nor a known format. Name its encoding with `encoding`.")
