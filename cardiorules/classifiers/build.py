"""Which classifier a job gets."""

from cardiorules.classifiers import coverage, cpar, patterns
from cardiorules.classifiers.voter import Voter
from cardiorules.miners.found import Found
from cardiorules.plan import Plan
from cardiorules.work import Work

_BUILDERS = {
    "cba": coverage.cba,
    "cmar": coverage.cmar,
    "cpar": cpar.cpar,
    "caep": patterns.caep,
    "jep": patterns.jep,
    "icaep": patterns.icaep,
}


def build_classifier(plan: Plan, found: Found, work: Work) -> Voter | None:
    """The one that the job names; otherwise the covering learners' own."""
    spec = plan.spec
    if spec.classifier:
        return _BUILDERS[spec.classifier](plan, found.rules, found.counts, work)
    if spec.algorithm in ("cn2", "aq"):
        own = coverage.decision_list if spec.options.get("ordered") else coverage.rule_set
        return own(plan, found.rules, found.counts, work)
    return None
