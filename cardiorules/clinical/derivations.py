"""Inputs of the risk equations that can be worked out from other measurements."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from cardiorules.clinical.concept_types import Quantity, Unit
from cardiorules.clinical.concepts import BODY_SIZES, CHOLESTEROL_FACTOR, QUANTITIES
from cardiorules.runtime.arrays import Floats

_FRIEDEWALD_LIMIT = 400
"""From these triglycerides on, in mg/dL, a fifth of them is no longer the cholesterol that they carry."""

_WEIGHT = BODY_SIZES["weight"]
_HEIGHT = BODY_SIZES["height"]
_PARTS = (
    Quantity(
        name="weight",
        column_names=("weight", "bodyweight", "wt", "bmxwt"),
        possible=_WEIGHT.possible,
        units={
            "kg": Unit(1, usual_median=(45, 110)),
            "lb": Unit(_WEIGHT.factors["[lb_av]"], usual_median=(110, 260), must_be_stated=True),
        },
    ),
    Quantity(
        name="height",
        column_names=("height", "bodyheight", "standingheight", "stature", "ht", "length", "bmxht"),
        possible=_HEIGHT.possible,
        units={
            "m": Unit(1, usual_median=(1.4, 2)),
            "cm": Unit(_HEIGHT.factors["cm"], usual_median=(140, 200)),
            "in": Unit(_HEIGHT.factors["[in_i]"], usual_median=(55, 79), must_be_stated=True),
        },
    ),
    Quantity(
        name="non_hdl",
        column_names=("nonhdl", "nonhdlc", "nonhdlchol", "nonhdlcholesterol", "cholesterolnonhdl"),
        possible=(15, 950),
        units={
            "mg/dL": Unit(1, usual_median=(60, 350)),
            "mmol/L": Unit(CHOLESTEROL_FACTOR, usual_median=(2.2, 9)),
            "g/L": Unit(100, usual_median=(0.6, 2.8), must_be_stated=True),
        },
    ),
    Quantity(
        name="cigarettes",
        column_names=("cigsperday", "cigpday", "cigarettesperday", "cigarettesaday", "cigsday", "cigarettesday"),
        possible=(0, 120),
        units={"per day": Unit(1, usual_median=(1, 60))},
    ),
)

PARTS = {part.name: part for part in _PARTS}
"""What a table's column is read as only to work out a concept. These have no clinical cuts, and no patient's field."""
AMOUNTS = QUANTITIES | PARTS
"""All that a column can hold in a unit."""


@dataclass(frozen=True)
class Derivation:
    """A way to work a concept out."""

    concept: str
    sources: tuple[str, ...]
    formula: Callable[..., Floats]
    """Takes the sources in their order and in their standard units."""
    assumption: str
    """The sentence that stands beside every risk that rests on it."""
    is_estimate: bool = False
    """Whether it only approximates the concept. Then it is used only where a job asks for it."""

    def compute(self, values: Mapping[str, Floats]) -> Floats:
        """The concept from its sources' `values`. NaN where one of them is unknown or impossible."""
        sources = []
        for name in self.sources:
            low, high = AMOUNTS[name].possible
            is_possible = (values[name] >= low) & (values[name] <= high)
            sources.append(np.where(is_possible, values[name], np.nan))
        return self.formula(*sources)


def _friedewald(ldl: Floats, hdl: Floats, triglycerides: Floats) -> Floats:
    return np.where(triglycerides < _FRIEDEWALD_LIMIT, ldl + hdl + triglycerides / 5, np.nan)


def _body_mass_index(weight: Floats, height: Floats) -> Floats:
    return weight / height**2


def _smokes(cigarettes: Floats) -> Floats:
    return np.where(np.isnan(cigarettes), np.nan, cigarettes > 0)


DERIVATIONS = (
    Derivation("bmi", ("weight", "height"), _body_mass_index, "bmi is worked out from weight and height."),
    Derivation(
        "smoker",
        ("cigarettes",),
        _smokes,
        "smoker is taken as yes above 0 cigarettes a day, and as no at 0.",
    ),
    Derivation("total_cholesterol", ("non_hdl", "hdl"), np.add, "total_cholesterol is the sum of non-HDL and HDL."),
    Derivation(
        "total_cholesterol",
        ("ldl", "hdl", "triglycerides"),
        _friedewald,
        "total_cholesterol is estimated as LDL + HDL + triglycerides / 5, in mg/dL (Friedewald), and is unknown "
        f"where triglycerides are {_FRIEDEWALD_LIMIT} mg/dL or more.",
        is_estimate=True,
    ),
)
"""Of several ways to one concept, the better comes first."""
