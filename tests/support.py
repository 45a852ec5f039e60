"""What tests need from outside the repository, and a few tables that many share."""

import os

import numpy as np
import polars as pl
import pytest

from tests.workloads import MATERIAL

needs_material = pytest.mark.skipif(
    not (MATERIAL / "data").is_dir(), reason="needs the public tables; set CARDIORULES_REFERENCE_DIR"
)
needs_servers = pytest.mark.skipif(
    not os.environ.get("CARDIORULES_TEST_SERVERS"), reason="needs PostgreSQL, Redis, Helm and Chromium; run .ci/run"
)


def _table(header, rows):
    return pl.DataFrame([list(row) for row in rows.split()], schema=header.split(), orient="row")


# Both from N. Koumparou's MSc thesis, University of Cyprus, 2010.
THESIS_APRIORI = _table(
    "SEX SMBEF HDL GLU HT MI",
    "MYMNNY MYMNYY MYLHNY MYMNNY FYLHNN MNMNYN FNMNYY MYMHYN MYLNNY MYLNNY "
    "MYMHNY MYMHNY MYMNNY MYMNYY MYMHNY MYHHNY MYLNNN MYMNNY MYLNNY MYMNYY",
)
THESIS_C45 = _table(
    "SEX SMBEF HDL AGE MI", "MYH1N MNH1N MYH2Y MYM3Y FYL3Y FNL3N FNL2Y MYM1N FYL1Y FYM3Y FNM1Y MNM2Y FYH2Y MNM3N"
)


def condition(column, op, value):
    return {"column": column, "op": op, "value": value}


def expression(conditions):
    """Conditions as a polars filter: a recount that shares no code with the engine."""
    parts = [pl.lit(True)]
    for one in conditions:
        column, op, value = pl.col(one["column"]), one["op"], one["value"]
        if op == "contains":
            parts.append(column.list.contains(value))
        elif op == "in":
            parts.append(column.is_in(value))
        elif op == "in_range":
            parts.append(column.is_between(*value, closed="left"))
        else:
            parts.append(
                getattr(column, {"=": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}[op])(value)
            )
    return pl.all_horizontal(parts).fill_null(False)


def known_in(frame, conditions):
    """The rows in which the columns of all the conditions are known."""
    return frame.drop_nulls([one["column"] for one in conditions]) if conditions else frame


def recount(frame, rule, absent=False):
    """A rule's counts among the rows in which its columns are known. With `absent`, a gap on the left means no."""
    frame = known_in(frame, rule["consequent"] if absent else [*rule["antecedent"], *rule["consequent"]])
    a, b = expression(rule["antecedent"]), expression(rule["consequent"])
    cells = frame.select(n11=(a & b).sum(), n10=(a & ~b).sum(), n01=(~a & b).sum(), n00=(~a & ~b).sum())
    return cells.row(0, named=True)


def with_telling_gaps(frame, seed):
    """The table with further gaps, in each column at a rate that depends on the outcome `y`."""
    random = np.random.default_rng(seed)
    labels = frame["y"].rank("dense").to_numpy() - 1
    for name in frame.columns[1:-1]:
        rates = random.choice([0.0, 0.1, 0.4, 0.8], labels.max() + 1)
        gaps = np.flatnonzero(random.random(len(frame)) < rates[labels])
        frame = frame.with_columns(frame[name].clone().scatter(gaps, None))
    return frame


def random_table(seed, rows=None, classes=None, missing=0.1):
    """Categories and numbers with gaps, and an outcome that depends on them."""
    random = np.random.default_rng(seed)
    rows, classes = rows or int(random.integers(30, 900)), classes or int(random.integers(2, 5))
    columns, score = {}, random.normal(size=rows)
    for at in range(random.integers(3, 7)):
        if at % 2:
            values = random.normal(size=rows).round(int(random.integers(0, 3)))
            columns[f"n{at}"] = pl.Series(values)
        else:
            values = random.integers(0, random.integers(2, 5), rows)
            columns[f"c{at}"] = pl.Series([f"v{value}" for value in values])
        score += random.normal() * values
    gaps = {name: np.flatnonzero(random.random(rows) < missing * random.integers(0, 3)) for name in columns}
    outcome = np.searchsorted(np.quantile(score, np.linspace(0, 1, classes + 1)[1:-1]), score)
    filled = {name: series.scatter(gaps[name], None) for name, series in columns.items()}
    return pl.DataFrame(filled | {"y": [f"k{label}" for label in outcome]})


def natural_spline(values, knots):
    """patsy's basis, which spans the intercept, of the natural cubic spline with Harrell's knots."""
    import patsy

    outermost = {3: 0.1, 4: 0.05, 5: 0.05, 7: 0.025}[knots]
    low, *inner, high = np.quantile(values, np.linspace(outermost, 1 - outermost, knots))
    return np.asarray(patsy.cr(values, knots=inner, lower_bound=low, upper_bound=high))
