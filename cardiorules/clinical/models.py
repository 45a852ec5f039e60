"""Each risk model: what it predicts, for whom, and from what."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from cardiorules.clinical import equations
from cardiorules.clinical.concepts import QUANTITIES
from cardiorules.clinical.equations import Inputs
from cardiorules.errors import InputError
from cardiorules.runtime.arrays import Array, Flags, Floats
from cardiorules.runtime.values import Json


@dataclass(frozen=True)
class Bands:
    """Named ranges of risk. A risk on a boundary belongs to the band above it."""

    names: tuple[str, ...]
    boundaries: tuple[float, ...]

    def of(self, risk: Floats | float) -> Array:
        """The position in `names` of each risk's band, or -1 where the risk is NaN."""
        return np.where(np.isnan(risk), -1, np.searchsorted(self.boundaries, risk, side="right"))

    def to_json(self) -> list[Json]:
        """Each band's name, with the risk at which it starts."""
        starts = (0, *self.boundaries)
        return [{"name": name, "from": start} for name, start in zip(self.names, starts, strict=True)]


_TEN_YEAR_BANDS = Bands(("low", "intermediate", "high"), (0.1, 0.2))


@dataclass(frozen=True)
class Model:
    """A published risk equation, with the patients and horizons that it applies to."""

    id: str
    source: str
    """The citation."""
    outcome: str
    inputs: tuple[str, ...]
    equation: Callable[[Inputs, float], Floats]
    ages: tuple[int, int] = (30, 74)
    years: tuple[int, int] = (10, 10)
    """The shortest and the longest horizon."""
    ten_year_bands: Bands | None = _TEN_YEAR_BANDS
    assumed_absent: tuple[str, ...] = ()
    """Flags taken as "no" when unknown, which the answer reports."""
    excludes: tuple[str, ...] = ()
    """Flags that put a patient outside the model's population."""

    def limits(self, concept: str) -> tuple[float, float]:
        """The inclusive range in which an input concept is scored."""
        if concept == "age":
            youngest, oldest = self.ages
            # Someone is 74 until their 75th birthday.
            return youngest, float(np.nextafter(oldest + 1, 0))
        return QUANTITIES[concept].possible if concept in QUANTITIES else (0, 1)

    @cached_property
    def _limits(self) -> Floats:
        """The lower and the upper limits, each as a column with a row for each input."""
        return np.array([self.limits(concept) for concept in self.inputs]).T[:, :, np.newaxis]

    def check_years(self, years: float, field: str) -> None:
        """Raise an `InputError` about the request's `field` unless the model predicts over this many `years`."""
        shortest, longest = self.years
        if not shortest <= years <= longest:
            horizons = str(shortest) if shortest == longest else f"{shortest} to {longest}"
            raise InputError(field, f"{self.id} predicts over {horizons} years.")

    def bands(self, years: float, boundaries: list[float] | None = None) -> Bands | None:
        """The bands of risk.

        Args:
            years: The horizon of the risk.
            boundaries: The caller's own boundaries between low, intermediate and high.

        Returns:
            None where no guideline gives any: a ten-year band would call a dangerous five-year risk low.
        """
        if boundaries:
            return Bands(_TEN_YEAR_BANDS.names, tuple(boundaries))
        return self.ten_year_bands if years == 10 else None

    def can_score(self, patients: Inputs) -> Flags:
        """Whether each patient has every input within its limits, and belongs to the model's population."""
        values = np.array([patients[concept] for concept in self.inputs])
        low, high = self._limits
        usable: Flags = np.logical_and.reduce((values >= low) & (values <= high))
        for concept in self.excludes:
            usable &= patients[concept] != 1
        return usable

    def risks(self, patients: Inputs, years: float) -> Floats:
        """Each patient's risk within `years`, or NaN for those whom the model cannot score."""
        usable = self.can_score(patients)
        # A slice spares copying every input.
        rows = slice(None) if usable.all() else usable
        inputs = {concept: patients[concept][rows] for concept in self.inputs}
        inputs |= {concept: np.nan_to_num(patients[concept][rows]) for concept in self.assumed_absent}
        risks = np.full(len(usable), np.nan)
        risks[rows] = self.equation(inputs, years)
        return risks

    def to_json(self) -> Json:
        """The model as the API lists it."""
        return {
            "id": self.id,
            "source": self.source,
            "outcome": self.outcome,
            "years": self.years,
            "ages": self.ages,
            "inputs": self.inputs,
            "assumed_absent": self.assumed_absent,
            "excludes": ("prior_cvd", *self.excludes),
            "bands": self.ten_year_bands.to_json() if self.ten_year_bands else None,
        }


_COMMON = ("sex", "age", "sbp", "smoker")
_LIPIDS = ("total_cholesterol", "hdl")
_CHD = "coronary heart disease (angina, myocardial infarction, coronary insufficiency or coronary death)"
_CVD = "cardiovascular disease (coronary disease, stroke, TIA, peripheral artery disease or heart failure)"
_DAGOSTINO = "D'Agostino et al. 2008, Circulation 117:743"
_WILSON = "Wilson et al. 1998, Circulation 97:1837"
_ANDERSON_INPUTS = (*_COMMON, *_LIPIDS, "diabetes")


def _anderson(short_name: str, outcome: str, ten_year_bands: Bands | None = None) -> Model:
    return Model(
        id=f"anderson1991_{short_name}",
        source="Anderson et al. 1991, Am Heart J 121:293",
        outcome=outcome,
        inputs=_ANDERSON_INPUTS,
        equation=partial(equations.anderson, short_name),
        years=(4, 12),
        ten_year_bands=ten_year_bands,
        assumed_absent=("lvh",),
    )


PREFERRED = [
    Model(
        id="dagostino2008_lipid",
        source=_DAGOSTINO,
        outcome=_CVD,
        inputs=(*_COMMON, *_LIPIDS, "treated_bp", "diabetes"),
        equation=equations.dagostino_lipid,
    ),
    Model(
        id="dagostino2008_bmi",
        source=_DAGOSTINO,
        outcome=_CVD,
        inputs=(*_COMMON, "bmi", "treated_bp", "diabetes"),
        equation=equations.dagostino_bmi,
    ),
    Model(
        id="wilson1998_tc",
        source=_WILSON,
        outcome=_CHD,
        inputs=(*_COMMON, "dbp", "total_cholesterol", "hdl", "diabetes"),
        equation=partial(equations.wilson, "total_cholesterol"),
    ),
    Model(
        id="wilson1998_ldl",
        source=_WILSON,
        outcome=_CHD,
        inputs=(*_COMMON, "dbp", "ldl", "hdl", "diabetes"),
        equation=partial(equations.wilson, "ldl"),
    ),
    _anderson("chd", _CHD, _TEN_YEAR_BANDS),
]
"""The models that are tried, in this order, when none is named."""

_ONLY_WHEN_NAMED = [
    _anderson("cvd", _CVD, _TEN_YEAR_BANDS),
    _anderson("mi", "myocardial infarction"),
    _anderson("stroke", "stroke or TIA"),
    _anderson("chd_death", "death from coronary heart disease"),
    _anderson("cvd_death", "death from cardiovascular disease"),
    Model(
        id="anderson1991_profile",
        source="Anderson et al. 1991, Circulation 83:356",
        outcome=_CHD,
        inputs=_ANDERSON_INPUTS,
        equation=equations.anderson_profile,
        years=(4, 12),
        assumed_absent=("lvh",),
    ),
    Model(
        id="atp3_hard_chd",
        source="NCEP Adult Treatment Panel III, 2002",
        outcome="myocardial infarction or coronary death",
        inputs=(*_COMMON, *_LIPIDS, "treated_bp"),
        equation=equations.atp3,
        ages=(30, 79),
        excludes=("diabetes",),
    ),
    Model(
        id="pce2013",
        source="Goff et al. 2013, Pooled Cohort Equations (not a Framingham model)",
        outcome="myocardial infarction, coronary death or stroke",
        inputs=(*_COMMON, *_LIPIDS, "treated_bp", "diabetes", "race"),
        equation=equations.pooled_cohort,
        ages=(40, 79),
        ten_year_bands=Bands(("low", "borderline", "intermediate", "high"), (0.05, 0.075, 0.2)),
    ),
]

MODELS = {model.id: model for model in (*PREFERRED, *_ONLY_WHEN_NAMED)}
