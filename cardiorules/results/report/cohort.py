"""The table of baseline characteristics."""

import math
from collections.abc import Iterator

from cardiorules.results.overview.baseline import Baseline, Characteristic, Level, Spread
from cardiorules.results.report.parts import Section, Table
from cardiorules.results.wording.numbers import NO_VALUE, as_opening, count, counted, percent
from cardiorules.results.wording.study import Study
from cardiorules.results.words import Words


def baseline_section(baseline: Baseline, study: Study, words: Words) -> Section | None:
    """The cohort's characteristics, in all and by outcome."""
    if not baseline["columns"]:
        return None
    groups = baseline["groups"]
    names = ["All" if one["label"] is None else as_opening(study.words["classes"][one["label"]]) for one in groups]
    rows = [[as_opening(f"{study.noun}s"), *(count(group["patients"]) for group in groups), "", ""]]
    for column in baseline["columns"]:
        missing = groups[0]["patients"] - column["known"][0]
        for place, cells in enumerate(_rows_of(column, words)):
            rows.append([*cells, count(missing) if missing and not place else ""])
    headings = ["Item" if study.noun == "basket" else "Characteristic", *names, "SMD", "Missing"]
    caption = "Baseline characteristics" + (" by outcome" if len(groups) > 1 else "")
    caption = "The commonest items" if study.noun == "basket" else caption
    table = Table("baseline", caption, headings, rows, _note(baseline, study))
    return Section(f"The {study.noun}s", tables=[table.without_empty_columns()])


def _rows_of(column: Characteristic, words: Words) -> Iterator[list[str]]:
    name = column["column"]
    if column["type"] == "numbers":
        yield _row_of_numbers(column, words)
        return
    for level in _worth_a_row(column, words):
        if level["value"] is None:
            label = f"{words.column(name)}: any other"
        elif column["type"] == "items":
            label = words.conditions([{"column": name, "op": "contains", "value": level["value"]}])
        else:
            label = words.level(name, level["value"])
        cells = [
            f"{count(patients)} ({percent(patients / known)})" if known else NO_VALUE
            for patients, known in zip(level["patients"], column["known"], strict=True)
        ]
        yield [as_opening(label), *cells, _difference(level["difference"])]


def _worth_a_row(column: Characteristic, words: Words) -> list[Level]:
    """Of a yes and a no, the yes says all."""
    levels = column["levels"]
    if column["type"] == "items" or len(levels) != 2:
        return levels
    name = column["column"]
    return [level for level in levels if level["value"] is not None and words.is_yes(name, level["value"])] or levels


def _row_of_numbers(column: Characteristic, words: Words) -> list[str]:
    spreads = column["spreads"]
    by_quartiles = all(spread["quartiles"] for spread in spreads if spread) and any(spreads)
    unit = words.unit(column["column"])
    label = ", ".join(filter(None, [words.column(column["column"]), unit, "median" if by_quartiles else "mean"]))
    # One precision for the whole row, which shows the spread to two digits or three.
    overall = spreads[0]["sd"] if spreads[0] else 0
    decimals = max(1 - math.floor(math.log10(overall / 3)), 0) if overall else 1
    cells = [_spread_cell(spread, by_quartiles, decimals) if spread else NO_VALUE for spread in spreads]
    return [as_opening(label), *cells, _difference(column["difference"])]


def _spread_cell(spread: Spread, by_quartiles: bool, decimals: int) -> str:
    if by_quartiles and spread["quartiles"]:
        low, median, high = (f"{round(value, decimals):,.10g}" for value in spread["quartiles"])
        return f"{median} ({low} to {high})"
    return f"{spread['mean']:,.{decimals}f} ({spread['sd']:,.{decimals}f})"


def _difference(difference: float | None) -> str:
    return "" if difference is None else f"{difference:z.2f}"


def _note(baseline: Baseline, study: Study) -> str:
    sentences = []
    if any(column["type"] == "numbers" for column in baseline["columns"]):
        sentences.append("A mean has its standard deviation in brackets, and a median its quartiles.")
    if study.noun != "basket":
        sentences.append("Percentages are of the patients with a value.")
    if len(baseline["groups"]) == 3:
        sentences.append("SMD: the standardised mean difference, of the first group less the second.")
    if study.follow_up and len(baseline["groups"]) > 1:
        sentences.append("The groups are by what was seen, however short a patient's follow-up.")
    if study.held_out:
        sentences.append("The held-out rows are included.")
    if baseline["more_columns"]:
        sentences.append(f"Not shown: {counted(baseline['more_columns'], 'further column')}.")
    return " ".join(sentences)
