"""Bytes of any usual encoding and line end, as UTF-8 with line feeds."""

import codecs

import charset_normalizer

from cardiorules.errors import InputError
from cardiorules.readers.reading import Reading


def decode(data: bytes, reading: Reading) -> bytes:
    wanted = reading.options.encoding
    match = charset_normalizer.from_bytes(
        data,
        cp_isolation=[wanted] if wanted else ["utf_8", "utf_16", "cp1252"],
        # Tables are all "chaos" to a judge of prose; the first encoding that decodes them is the right one.
        threshold=float("inf"),
        preemptive_behaviour=False,
    )
    best = next((m for m in match if "utf_8" in m.could_be_from_charset), match.best())
    is_plain = best is not None and "utf_8" in best.could_be_from_charset and not data.startswith(codecs.BOM_UTF8)
    text = data if is_plain or best is None else str(best).lstrip("\ufeff").encode()
    if best is None or b"\0" in text:
        known = wanted or "UTF-8, UTF-16 or Windows-1252"
        raise InputError(
            "encoding", f"This is not {known} text, nor a known format. Name its encoding with `encoding`."
        )
    reading.choices["encoding"] = "utf_8" if "utf_8" in best.could_be_from_charset else best.encoding
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text
