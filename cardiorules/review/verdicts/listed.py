"""What is said of a rule that is on the shortlist, and how a finding is named to the reader."""

from cardiorules.review.verdicts.case import Case, Verdict
from cardiorules.rules.table import SHORTLIST, RuleTable, conjoin
from cardiorules.stats import columns, study_columns


def is_trend(finding: RuleTable) -> bool:
    """Whether the one finding of a table is a trend."""
    return bool(finding[study_columns.FINDING_KIND][0] == study_columns.FINDING_KINDS.index("trend"))


def name_of(finding: RuleTable) -> str:
    """The one finding of a table in a few words, as in `finding 2 (smoker = 1)`."""
    antecedent = finding.rules.antecedent(0)
    subject = conjoin(antecedent)
    if finding[columns.STAGE][0] != SHORTLIST:
        return subject
    if is_trend(finding):
        subject = f"the trend along {antecedent[0].column}, shown as {subject}"
    return f"finding {finding[study_columns.FINDING_RANK][0]:.0f} ({subject})"


def p_text(p: float) -> str:
    """A p-value as it stands in a sentence."""
    return "p < 1e-300" if p < 1e-300 else f"p = {p:.2g}"


def why_shortlisted(case: Case) -> Verdict:
    """Say that a rule is listed and, of a finding, what its place there rests on."""
    finding = case.rule
    if not case.job.has_findings:
        return Verdict("shortlisted", "The rule is on the shortlist.")

    sentences = [f"The rule is on the shortlist, as finding {finding[study_columns.FINDING_RANK][0]:.0f}."]
    if is_trend(finding):
        sentences.append(f"What was tested is the trend along {case.antecedent[0].column}; the cut only shows it.")
    if case.cohort.holdout:
        sentences.append(_on_held_out_rows(finding, case.plan.spec.alpha))
    elif case.points_the_wrong_way(finding.counts):
        sentences.append("The outcome is no commoner under it than outside it: it shows only given the other findings.")
    return Verdict("shortlisted", " ".join(sentences))


def _on_held_out_rows(finding: RuleTable, alpha: float) -> str:
    p_given_others = finding[study_columns.FINDING_P_ADJUSTED][0]
    p_alone = finding[columns.P_ADJUSTED][0]
    figures = f"corrected {p_text(p_given_others)} given the other findings, and {p_text(p_alone)} alone"
    if p_given_others <= alpha:
        return f"It held on the held-out rows ({figures})."
    if p_alone <= alpha:
        return f"On the held-out rows it held alone, but was not shown to add to the other findings ({figures})."
    return (
        f"It was not confirmed on the held-out rows ({figures}). "
        "It stays listed because the findings were chosen before those rows were read."
    )
