"""Why a table has no risk score, and the one option that would give it one."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cardiorules.clinical.concepts import wording
from cardiorules.clinical.derivations import DERIVATIONS
from cardiorules.clinical.models import Model
from cardiorules.runtime.values import Json, Value
from cardiorules.tables.mapping import Concepts
from cardiorules.tables.offers import UnsettledError, how_to_send

_USUAL_CONSTANTS: dict[str, Value] = {"treated_bp": False, "diabetes": False, "sex": "<male or female>"}
"""The inputs in which a cohort may well be all alike. No constant is offered for a measurement."""
_MOST_CONSTANTS = 2


@dataclass
class Remedy:
    """What stands between a table and one model."""

    model: Model
    absent: list[str]
    """The model's inputs that the table does not have."""
    option: Json = field(default_factory=dict)
    """The entries of `concepts` that would supply them."""
    sentences: list[str] = field(default_factory=list)
    """What the caller must check or accept before sending those."""
    not_there: list[str] = field(default_factory=list)
    """The absent inputs that no column holds or leads to."""

    @property
    def is_complete(self) -> bool:
        """Whether `option` supplies every input, with few enough constants to be worth offering."""
        return len(self.not_there) <= _MOST_CONSTANTS and all(name in self.option for name in self.not_there)


def best_remedy(models: Sequence[Model], concepts: Concepts) -> Remedy:
    """The remedy for that of the `models` which needs the least to be assumed, given a table's `concepts`."""

    def cost(remedy: Remedy) -> tuple[bool, int, int]:
        estimates = sum("from" in entry for entry in remedy.option.values())
        return not remedy.is_complete, len(remedy.not_there), estimates

    return min((_remedy(model, concepts) for model in models), key=cost)


def why_no_score(models: Sequence[Model], concepts: Concepts) -> str:
    """Say what the nearest of the `models` lacks among a table's `concepts`, and what to send if anything helps."""
    remedy = best_remedy(models, concepts)
    model = remedy.model
    if not remedy.absent:
        low, high = model.ages
        return f"No patient aged {low} to {high} has a possible value for every input of {model.id}."
    if remedy.is_complete:
        # The caller's own choices are repeated, since the option replaces them.
        sending = how_to_send({**concepts.given, **remedy.option})
        return " ".join([f"{model.id} also needs {', '.join(remedy.absent)}.", *remedy.sentences, sending])

    withheld = {binding.concept: column for column, binding in concepts.withheld.items()}
    lacking = [
        f"{name} ({withheld[name]!r} is not known before the outcome)" if name in withheld else name
        for name in remedy.not_there
    ]
    return f"{model.id} also needs {', '.join(lacking)}, which this table does not seem to have."


def _remedy(model: Model, concepts: Concepts) -> Remedy:
    remedy = Remedy(model, absent=[name for name in model.inputs if not concepts.has(name)])
    for name in remedy.absent:
        if _settle(name, concepts, remedy) or _work_out(name, concepts, remedy):
            continue
        remedy.not_there.append(name)
        # Where a column says that patients differ, a constant would be false.
        has_column = name in concepts.doubts or any(binding.concept == name for binding in concepts.withheld.values())
        if name in _USUAL_CONSTANTS and not has_column and name not in concepts.given:
            remedy.option[name] = {"value": _USUAL_CONSTANTS[name]}
            condition = "all patients are of one sex" if name == "sex" else f"no patient has {wording(name)}"
            remedy.sentences.append(f"No column was recognised as {name}. A constant is right only if {condition}.")
    return remedy


def _settle(name: str, concepts: Concepts, remedy: Remedy) -> bool:
    """Add the mapping of a column that is in doubt, and say whether there is one."""
    doubt = concepts.doubts.get(name)
    if not isinstance(doubt, UnsettledError):
        return False
    if name not in remedy.option:
        remedy.option[name] = doubt.offer
        remedy.sentences.append(doubt.doubt)
    return True


def _work_out(name: str, concepts: Concepts, remedy: Remedy) -> bool:
    """Add a derivation whose sources the table has, or has but for a doubt, and say whether there is one."""
    for derivation in DERIVATIONS:
        absent = [source for source in derivation.sources if not concepts.has(source)]
        can_be_had = all(isinstance(concepts.doubts.get(source), UnsettledError) for source in absent)
        if derivation.concept == name and can_be_had:
            for source in absent:
                _settle(source, concepts, remedy)
            remedy.option[name] = {"from": list(derivation.sources)}
            remedy.sentences.append(f"With this option, {derivation.assumption}")
            return True
    return False
