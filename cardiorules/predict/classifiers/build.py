"""Which classifier a job gets."""

from cardiorules.predict.classifiers import coverage, cpar, patterns
from cardiorules.predict.classifiers.voter import Voter
from cardiorules.runtime.runner import Runner
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import Plan

_BUILDERS = {
    "cba": coverage.cba,
    "cmar": coverage.cmar,
    "cpar": cpar.cpar,
    "caep": patterns.caep,
    "jep": patterns.jep,
    "icaep": patterns.icaep,
}


def build_classifier(plan: Plan, found: MinedRules, runner: Runner) -> Voter | None:
    """The one that the job names; otherwise the covering learners' own."""
    spec = plan.spec
    if spec.classifier:
        return _BUILDERS[spec.classifier](plan, found.rules, found.counts, runner)
    if spec.algorithm in ("cn2", "aq"):
        own = coverage.decision_list if spec.options.get("ordered") else coverage.rule_set
        return own(plan, found.rules, found.counts, runner)
    return None
