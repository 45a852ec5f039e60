"""Finding and erasing a table's text values in JSON and in a rule set's files."""

import ast
import io
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import Any

import orjson
import polars as pl

_VALUE_KEYS = frozenset({"value", "values", "class", "classes", "levels", "features", "event", "pooled"})
"""The keys under which a text may be a cell's value. Elsewhere it is a word of ours, even if a cell has it too."""
_SENTENCE_KEYS = frozenset({"message", "detail", "reason", "verdict_reason", "text", "texts", "description", "outcome"})
"""The keys under which a text may quote a cell's value."""
_ENTRY_KEYS = frozenset({"column", "include", "exclude", "columns", "by", "adjust_for", "only", "never", "must"})
"""The keys under which a text is a column, an item, or both as `column=item`."""
_SHORTEST_IN_A_SENTENCE = 3
_QUOTED = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
_LEGEND = "cardiorules"

Change = Callable[[str], str]


class Texts:
    """The texts in some JSON that may come from a table.

    Attributes:
        values: Those that may be a cell's value.
        quoted: Those of them that a sentence quotes.
        columns: Those that name a column.
    """

    def __init__(self) -> None:
        self.values: set[str] = set()
        self.quoted: set[str] = set()
        self.columns: set[str] = set()

    def add(self, data: Any) -> None:
        """Gather the texts of any JSON `data`."""
        _changed(data, None, self._note_value, self._note_sentence, self._note_column)

    def add_file(self, name: str, data: bytes) -> None:
        """Gather the texts of the rule set's file with this `name` and `data`."""
        if name.endswith(".json"):
            self.add(orjson.loads(data))
            return
        self.add(_legend_of(data))
        for series in pl.scan_parquet(io.BytesIO(data)).select(pl.col(pl.String)).collect():
            self.add([{_key_of(series): orjson.loads(cell)} for cell in series.drop_nulls()])

    def _note_value(self, text: str) -> str:
        self.values.add(text)
        return text

    def _note_column(self, text: str) -> str:
        self.columns.add(text)
        return text

    def _note_sentence(self, text: str) -> str:
        for quoted in _QUOTED.findall(text):
            with suppress(ValueError, SyntaxError):
                value = ast.literal_eval(quoted)
                # Messages quote cells with `repr`, and words of our own in double quotes.
                if repr(value) == quoted:
                    self.values.add(value)
                    self.quoted.add(value)
        return text


class Eraser:
    """Puts a numbered mark in place of each of some values, so that two of them are still told apart.

    Args:
        values: What to erase, in the order of their numbers.
        spared: Those of them to leave after all. The others keep their numbers.
    """

    def __init__(self, values: Iterable[str], spared: Collection[object] = ()) -> None:
        self._marks = {value: f"(erased {number})" for number, value in enumerate(values, 1) if value not in spared}
        # A sentence has a value as it is or as `repr` wrote it.
        self._marks_in_sentences = {
            spelling: mark
            for value, mark in self._marks.items()
            for spelling in (value, repr(value)[1:-1])
            if len(value) >= _SHORTEST_IN_A_SENTENCE
        }

    def in_json(self, data: Any) -> Any:
        """A copy of any JSON `data` without the values."""
        return _changed(data, None, self._in_value, self.in_sentence, str) if self._marks else data

    def in_sentence(self, text: str) -> str:
        """The `text` without the values."""
        present = [spelling for spelling in self._marks_in_sentences if spelling in text]
        if not present:
            return text
        return _any_whole(present).sub(lambda found: self._marks_in_sentences[found[0]], text)

    def in_file(self, name: str, data: bytes) -> bytes | None:
        """The `data` of the rule set's file with this `name` without the values, or None if it has none of them."""
        texts = Texts()
        texts.add_file(name, data)
        if name.endswith(".json"):
            content = orjson.loads(data)
            erased = self.in_json(content)
            return None if erased == content else orjson.dumps(erased)
        if texts.values.isdisjoint(self._marks):
            return None
        frame = pl.read_parquet(data)
        frame = frame.with_columns(self._in_series(series) for series in frame.select(pl.col(pl.String)))
        legend = orjson.dumps(self.in_json(_legend_of(data))).decode()
        buffer = io.BytesIO()
        frame.write_parquet(buffer, compression="lz4", metadata={_LEGEND: legend})
        return buffer.getvalue()

    def _in_value(self, text: str) -> str:
        return self._marks.get(text, text)

    def _in_series(self, series: pl.Series) -> pl.Series:
        """Erase in a column of results, whose cells are JSON."""
        key = _key_of(series)
        cells = series.drop_nulls().unique()
        erased = [orjson.dumps(self.in_json({key: orjson.loads(cell)})[key]).decode() for cell in cells]
        return series.replace(cells, erased) if erased else series


def _changed(data: Any, key: str | None, in_value: Change, in_sentence: Change, in_column: Change) -> Any:
    """A copy of JSON `data`, which stands under `key`, with each text passed through the change for its kind."""
    if isinstance(data, dict) and key == "values":
        # A retest maps the first table's values to the new one's.
        return {in_value(name): _changed(inner, key, in_value, in_sentence, in_column) for name, inner in data.items()}
    if isinstance(data, dict):
        # The vocabulary has its levels by column.
        return {
            name: _changed(inner, key if key == "levels" else name, in_value, in_sentence, in_column)
            for name, inner in data.items()
        }
    if isinstance(data, list | tuple):
        return [_changed(inner, key, in_value, in_sentence, in_column) for inner in data]
    if not isinstance(data, str):
        return data
    if key in _VALUE_KEYS:
        return in_value(data)
    if key in _SENTENCE_KEYS:
        return in_sentence(data)
    if key in _ENTRY_KEYS:
        column, sign, item = data.partition("=")
        if sign:
            return in_column(column) + sign + in_value(item)
        return in_column(data) if key == "column" else in_value(data)
    return data


def _any_whole(texts: Collection[str]) -> re.Pattern[str]:
    """A pattern for any of the texts where it is no part of a longer word. The longest wins."""
    either = "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))
    return re.compile(rf"(?<!\w)(?:{either})(?!\w)")


def _legend_of(parquet: bytes) -> Any:
    return orjson.loads(pl.read_parquet_metadata(io.BytesIO(parquet))[_LEGEND])


def _key_of(series: pl.Series) -> str:
    return series.name.rpartition("/")[2]
