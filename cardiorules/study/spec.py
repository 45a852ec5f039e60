"""A job, once it has been checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from dataclasses import fields as dataclass_fields
from typing import Any

ALGORITHMS = ("apriori", "c45", "subgroups", "emerging", "cn2", "aq", "given")
GREEDY = ("c45", "cn2", "aq")
CLASSIFIERS = ("cba", "cmar", "cpar", "caep", "jep", "icaep")
CRITERIA = ("gain_ratio", "information_gain", "gini", "distance", "likelihood_ratio")
MAX_GIVEN_RULES = 10_000
MAX_CONDITIONS = 100

C45_DEFAULTS: dict[str, Any] = {
    "criterion": "gain_ratio",
    "prune": True,
    "confidence_factor": 0.25,
    "min_leaf": 2,
    "max_depth": None,
}
OWN_OPTIONS: dict[str, dict[str, Any]] = {
    "apriori": {"max_consequents": 1, "constraints": {}, "thresholds": {}},
    "subgroups": {"top_k": 20, "quality": "wracc", "direction": "up", "links": []},
    "emerging": {"patterns": "emerging", "min_growth": 2.0, "item_alpha": 0.05, "support_base": None, "extends": None},
    "cn2": {"ordered": True, "beam_width": 5, "rule_alpha": 0.05},
    "aq": {"beam_width": 5},
    "c45": C45_DEFAULTS,
    "given": {"rules": None, "family_size": None, "links": []},
}


@dataclass(frozen=True)
class Spec:
    """A checked job. None stands for a default that depends on the table, or for no limit."""

    algorithm: str
    outcome: dict[str, Any] | None
    include: list[str] | str | None
    exclude: list[str]
    categorical: list[str]
    where: list[dict[str, Any]]
    one_row_per: str | None
    concepts: dict[str, Any]
    cuts: dict[str, list[float]]
    binning: str
    hierarchy: dict[str, str]
    missing: str
    imputations: int
    select_features: int | None
    classifier: str | None
    min_support: float | None
    min_confidence: float | None
    min_patients: int | None
    max_conditions: int | None
    holdout: float
    seed: int
    correction: str
    permutations: int
    alpha: float
    review: bool
    measure_tree: dict[str, Any]
    negative_control: int
    risk_model: str | None
    risk_years: float
    risk_bands: list[float] | None
    options: dict[str, Any] = field(default_factory=dict)
    """The algorithm's own."""

    @classmethod
    def from_checked(cls, body: Mapping[str, Any]) -> "Spec":
        own = OWN_OPTIONS[body["algorithm"]]
        shared = {name: value for name, value in body.items() if name not in own}
        shared.setdefault("holdout", 0.5 if body["algorithm"] in GREEDY else 0.0)
        # These count each matching rule as separate evidence, which nested thresholds are not.
        shared.setdefault("binning", "intervals" if body["classifier"] in ("cba", "cmar", "icaep") else "thresholds")
        return cls(**shared, options={name: body.get(name, default) for name, default in own.items()})

    def to_json(self) -> dict[str, Any]:
        shared = {entry.name: getattr(self, entry.name) for entry in dataclass_fields(self)}
        return shared | dict(shared.pop("options"))

    @property
    def searches_candidates(self) -> bool:
        """Whether the algorithm combines conditions that are fixed beforehand."""
        return self.algorithm not in ("c45", "given")

    @property
    def steered(self) -> bool:
        """Whether the outcome has a say in which rules are kept."""
        return bool(self.min_support or self.min_confidence or self.select_features or self.options.get("thresholds"))
