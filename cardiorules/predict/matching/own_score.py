"""A record's own risk by a rule set's model: as the answer gives it, and as the value of `framingham_risk`."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from cardiorules.clinical.derivations import PARTS, Derivation
from cardiorules.clinical.models import MODELS
from cardiorules.clinical.patients import Charted, Patient, RiskAnswer, score_patients
from cardiorules.predict.matching.reading import Reading
from cardiorules.predict.matching.truth import BoundedCells
from cardiorules.predict.matching.vocabulary import Vocabulary
from cardiorules.tables.risk import SCORE_COLUMN


def score_readings(vocabulary: Vocabulary, readings: Sequence[Reading]) -> list[RiskAnswer]:
    """Each reading's risk, from its own values alone: a constant of the mined table stands in for none of them."""
    worked_out = [_work_out(vocabulary, reading) for reading in readings]
    patients = [
        reading.patient | {derivation.concept: value for derivation, value in derived.items()}
        for reading, derived in zip(readings, worked_out, strict=True)
    ]
    risks = _score(vocabulary, patients)
    of_the_table = [f"In the rules' mean risks, {assumption}" for assumption in vocabulary.risk_assumptions]
    for risk, derived in zip(risks, worked_out, strict=True):
        inputs = MODELS[risk["model"]].inputs
        risk["assumptions"] += [derivation.assumption for derivation in derived if derivation.concept in inputs]
        risk["assumptions"] += of_the_table
    return risks


def add_score_cells(vocabulary: Vocabulary, readings: Sequence[Reading], risks: Sequence[RiskAnswer]) -> None:
    """Give each of the `readings` its risk as a cell, or the bounds of that risk where a chart leaves it open."""
    for reading, risk in zip(readings, risks, strict=True):
        if reading.charted is None:
            bounds = None if risk["risk"] is None else (risk["risk"], risk["risk"])
        else:
            bounds = _bounds_of_chart(vocabulary, reading.charted)
        if bounds is None:
            continue
        least, most = bounds
        if least == most:
            reading.cells[SCORE_COLUMN] = least
        else:
            reading.cells = BoundedCells(reading.cells, {SCORE_COLUMN: bounds})


def _score(vocabulary: Vocabulary, patients: Sequence[Patient]) -> list[RiskAnswer]:
    return score_patients(patients, vocabulary.risk_model, vocabulary.risk_years, vocabulary.risk_bands)


def _work_out(vocabulary: Vocabulary, reading: Reading) -> dict[Derivation, float]:
    """The concepts that the record lacks, worked out from its own values as the mined table's were."""
    # A card shows the chart's risk, which rests on measured values alone.
    if not vocabulary.derived or reading.charted is not None:
        return {}
    known = dict(reading.patient)
    for part in vocabulary.parts:
        if part.unit and part.column in reading.cells:
            known[part.concept] = reading.cells[part.column] * PARTS[part.concept].units[part.unit].factor

    derived = {}
    for derivation in vocabulary.derivations:
        if derivation.concept not in known and known.keys() >= set(derivation.sources):
            (value,) = derivation.compute({source: np.array([known[source]]) for source in derivation.sources})
            if not np.isnan(value):
                derived[derivation] = float(value)
    return derived


def _bounds_of_chart(vocabulary: Vocabulary, charted: Charted) -> tuple[float, float] | None:
    """The least and the most that a chart's risk can be, whichever of its doubted flags hold. None if it has none."""
    assert vocabulary.risk_model is not None
    model = MODELS[vocabulary.risk_model]
    doubted = [name for name in ("prior_cvd", *model.inputs, *model.excludes) if name in charted.doubted]
    guesses = [dict(zip(doubted, values, strict=True)) for values in product((0.0, 1.0), repeat=len(doubted))]
    as_charted, *others = _score(vocabulary, [charted.scored, *(charted.scored | guess for guess in guesses)])
    if as_charted["risk"] is None:
        return None
    risks = [answer["risk"] for answer in others if answer["risk"] is not None]
    # A patient who may have established disease has no upper bound.
    return min(risks), max(risks) if len(risks) == len(others) else 1.0
