"""A small cohort to which tests of values add a column, and the ways to read and mine it."""

import warnings

import numpy as np
import polars as pl

import cardiorules
from cardiorules.readers import Reading, ReadOptions, read_table
from cardiorules.tables.description import describe_table

ROWS = 400
JOB = {"algorithm": "apriori", "outcome": {"column": "chd", "value": 1}, "max_conditions": 1, "resamples": 0}


def cohort(rows=ROWS, seed=0, **columns):
    random = np.random.default_rng(seed)
    sbp = random.integers(95, 190, rows)
    frame = pl.DataFrame(
        {
            "age": random.integers(35, 80, rows),
            "sex": random.choice(["F", "M"], rows),
            "smoker": random.integers(0, 2, rows),
            "sbp": sbp,
            "chd": (random.random(rows) < np.where(sbp >= 160, 0.7, 0.2)).astype(int),
        }
    )
    return frame.with_columns(pl.Series(name, values) for name, values in columns.items())


def read(frame, **options):
    """The frame after a trip through a CSV file, and the description of it."""
    reading = Reading(ReadOptions(**options))
    typed = read_table(frame.write_csv().encode(), reading)
    return typed, describe_table(reading.as_table(typed), reading.notices)


def read_column(values, name="x", **options):
    """A column's values as they are read, and the codes of the warnings about it."""
    typed, description = read(cohort(len(values), **{name: values}), **options)
    return typed[name].to_list(), [notice["code"] for notice in description["warnings"] if notice["column"] == name]


def mine(frame, read=None, **options):
    # The library warns of what it noticed in reading, which `read` lets tests look at.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return cardiorules.mine(frame, JOB | options, read=read, threads=1)


def counts(ruleset):
    return {rule["text"]: rule["counts"] for rule in ruleset.to_records()}


def replaced(values, by, every=8):
    """The values with every so many replaced, in turn, by those in `by`."""
    return [by[row // every % len(by)] if row % every == 0 else value for row, value in enumerate(list(values))]
