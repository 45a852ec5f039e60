"""Each risk model: what it predicts, for whom, and from what."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from cardiorules.clinical import equations
from cardiorules.clinical.concepts import QUANTITIES
from cardiorules.clinical.equations import Inputs
from cardiorules.errors import InputError
from cardiorules.runtime.arrays import Array, Flags, Floats


@dataclass(frozen=True)
class Bands:
    """A risk on a boundary belongs to the band above it."""

    names: tuple[str, ...]
    boundaries: tuple[float, ...]

    def of(self, risk: Any) -> Array:
        """Positions in `names`; -1 where there is no risk."""
        return np.where(np.isnan(risk), -1, np.searchsorted(self.boundaries, risk, side="right"))

    def to_json(self) -> list[dict[str, Any]]:
        return [{"name": name, "from": low} for name, low in zip(self.names, (0, *self.boundaries), strict=True)]


_TEN_YEAR_BANDS = Bands(("low", "intermediate", "high"), (0.1, 0.2))


@dataclass(frozen=True)
class Model:
    id: str
    source: str
    outcome: str
    inputs: tuple[str, ...]
    equation: Callable[[Inputs, float], Floats]
    ages: tuple[int, int] = (30, 74)
    years: tuple[int, int] = (10, 10)
    ten_year_bands: Bands | None = _TEN_YEAR_BANDS
    assumed_absent: tuple[str, ...] = ()
    """Flags taken as "no" when unknown, which the answer reports."""
    excludes: tuple[str, ...] = ()
    """Flags that put a patient outside the model's population."""

    def limits(self, concept: str) -> tuple[float, float]:
        """The inclusive range in which an input is scored. Someone is 74 until their 75th birthday."""
        if concept == "age":
            return self.ages[0], float(np.nextafter(self.ages[1] + 1, 0))
        return QUANTITIES[concept].possible if concept in QUANTITIES else (0, 1)

    @cached_property
    def _limits(self) -> Floats:
        return np.array([self.limits(concept) for concept in self.inputs]).T[:, :, np.newaxis]

    def check_years(self, years: float, field: str) -> None:
        low, high = self.years
        if not low <= years <= high:
            raise InputError(field, f"{self.id} predicts over {low if low == high else f'{low} to {high}'} years.")

    def bands(self, years: float, boundaries: list[float] | None = None) -> Bands | None:
        """None where no guideline gives any: a ten-year band would call a dangerous five-year risk low."""
        if boundaries:
            return Bands(_TEN_YEAR_BANDS.names, tuple(boundaries))
        return self.ten_year_bands if years == 10 else None

    def can_score(self, patients: Inputs) -> Flags:
        values, (low, high) = np.array([patients[concept] for concept in self.inputs]), self._limits
        usable: Flags = np.logical_and.reduce((values >= low) & (values <= high))
        for concept in self.excludes:
            usable &= patients[concept] != 1
        return usable

    def risks(self, patients: Inputs, years: float) -> Floats:
        """NaN for those whom the model cannot score."""
        usable = self.can_score(patients)
        rows = slice(None) if usable.all() else usable
        inputs = {concept: patients[concept][rows] for concept in self.inputs}
        inputs |= {concept: np.nan_to_num(patients[concept][rows]) for concept in self.assumed_absent}
        risks = np.full(len(usable), np.nan)
        risks[rows] = self.equation(inputs, years)
        return risks

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "source": self.source,
            "outcome": self.outcome,
            "years": self.years,
            "ages": self.ages,
            "inputs": self.inputs,
            "assumed_absent": self.assumed_absent,
            "excludes": ("prior_cvd", *self.excludes),
            "bands": self.ten_year_bands and self.ten_year_bands.to_json(),
        }


_COMMON = ("sex", "age", "sbp", "smoker")
_LIPIDS = ("total_cholesterol", "hdl")
_CHD = "coronary heart disease (angina, myocardial infarction, coronary insufficiency or coronary death)"
_CVD = "cardiovascular disease (coronary disease, stroke, TIA, peripheral artery disease or heart failure)"
_ANDERSON_OUTCOMES = {
    "chd": _CHD,
    "cvd": _CVD,
    "mi": "myocardial infarction",
    "stroke": "stroke or TIA",
    "chd_death": "death from coronary heart disease",
    "cvd_death": "death from cardiovascular disease",
}
_anderson = partial(Model, inputs=(*_COMMON, *_LIPIDS, "diabetes"), years=(4, 12), assumed_absent=("lvh",))
_DAGOSTINO = "D'Agostino et al. 2008, Circulation 117:743"
_WILSON = "Wilson et al. 1998, Circulation 97:1837"

_ALL = [
    Model(
        "dagostino2008_lipid",
        _DAGOSTINO,
        _CVD,
        (*_COMMON, *_LIPIDS, "treated_bp", "diabetes"),
        equations.dagostino_lipid,
    ),
    Model("dagostino2008_bmi", _DAGOSTINO, _CVD, (*_COMMON, "bmi", "treated_bp", "diabetes"), equations.dagostino_bmi),
    *(
        Model(
            f"wilson1998_{short}",
            _WILSON,
            _CHD,
            (*_COMMON, "dbp", lipid, "hdl", "diabetes"),
            partial(equations.wilson, lipid),
        )
        for short, lipid in (("tc", "total_cholesterol"), ("ldl", "ldl"))
    ),
    *(
        _anderson(
            f"anderson1991_{short}",
            "Anderson et al. 1991, Am Heart J 121:293",
            outcome,
            equation=partial(equations.anderson, short),
            ten_year_bands=_TEN_YEAR_BANDS if short in ("chd", "cvd") else None,
        )
        for short, outcome in _ANDERSON_OUTCOMES.items()
    ),
    _anderson(
        "anderson1991_profile", "Anderson et al. 1991, Circulation 83:356", _CHD, equation=equations.anderson_profile
    ),
    Model(
        "atp3_hard_chd",
        "NCEP Adult Treatment Panel III, 2002",
        "myocardial infarction or coronary death",
        (*_COMMON, *_LIPIDS, "treated_bp"),
        equations.atp3,
        ages=(30, 79),
        excludes=("diabetes",),
    ),
    Model(
        "pce2013",
        "Goff et al. 2013, Pooled Cohort Equations (not a Framingham model)",
        "myocardial infarction, coronary death or stroke",
        (*_COMMON, *_LIPIDS, "treated_bp", "diabetes", "race"),
        equations.pooled_cohort,
        ages=(40, 79),
        ten_year_bands=Bands(("low", "borderline", "intermediate", "high"), (0.05, 0.075, 0.2)),
    ),
]

MODELS = {model.id: model for model in _ALL}
PREFERRED = _ALL[:5]
"""Tried in this order when no model is named."""
