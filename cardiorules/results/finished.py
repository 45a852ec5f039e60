"""A stored rule set as the finished job that explanations ask about."""

from dataclasses import replace

from cardiorules.miners.given import Given
from cardiorules.predict.jobs import read_job
from cardiorules.results.ruleset import is_first_format, job_behind
from cardiorules.results.summary import Summary
from cardiorules.review.verdicts.case import FinishedJob
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.values import Json
from cardiorules.study.leaks.screen import Leak
from cardiorules.study.plan import Plan
from cardiorules.study.spec import Spec


def job_to_plan_again(summary: Summary) -> Json:
    """The body of a job whose plan has the rows and columns of the rule set with this summary."""
    job = job_behind(summary)
    if job.get("extends"):
        # The rule set that it extended may be gone, and a run from scratch on the same columns is its equal.
        return job | {"extends": None, "include": summary["columns"] or None}
    mined_all_eligible = summary["columns"] and not job.get("select_features")
    if is_first_format(summary) and job["missing"] == "drop" and job["include"] != "all" and mined_all_eligible:
        # It set nothing aside, so a gap in a leak dropped the row too. A column that is named is not set aside.
        return job | {"include": summary["columns"]}
    return job


def spec_to_plan_again(summary: Summary) -> Spec:
    """That job, checked. It reads no other rule set, since that may be gone."""
    spec = read_job(job_to_plan_again(summary))
    if isinstance(spec.algorithm, Given):
        return replace(spec, algorithm=replace(spec.algorithm, from_ruleset=None))
    return spec


def finished_job(summary: Summary, rule_table: RuleTable, plan: Plan) -> FinishedJob:
    """Put together what an explanation reads.

    Args:
        summary: The rule set's summary. It says which columns were set aside, so they need not be screened again.
        rule_table: Its rules.
        plan: Its job, planned again on its dataset.
    """
    leaks = [Leak(leak["column"], leak["reason"]) for leak in summary.get("set_aside", [])]
    return FinishedJob(
        plan=plan.setting_aside(leaks),
        rule_table=rule_table,
        family_size=summary["family_size"],
        log10_shortlist_p=summary["log10_shortlist_p"],
        is_first_format=is_first_format(summary),
    )
