"""The methods of a job, as a paper would state them. Each sentence follows from an option of the job."""

from collections.abc import Iterator

from cardiorules.results.wording.numbers import count, counted, figure, joined, percent
from cardiorules.results.wording.study import Study

_ALGORITHMS = {
    "apriori": "the Apriori algorithm",
    "c45": "a C4.5 decision tree",
    "subgroups": "a search for the strongest subgroups",
    "emerging": "a search for emerging patterns",
    "cn2": "the CN2 algorithm",
    "aq": "the AQ algorithm",
}
_CORRECTIONS = {
    "holm": "Holm's method",
    "bh": "Benjamini and Hochberg's method, which limits the share of false rules",
    "permutation": "shuffling the outcome {permutations} times",
}
_FILLINGS = {
    "mean_mode": "each column's mean or commonest level",
    "regression": "regression on the other columns",
    "em": "expectation-maximisation",
}


def methods(study: Study) -> list[str]:
    """The methods in a few paragraphs."""
    paragraphs = [
        [*_search(study), *_missing_values(study)],
        [*_follow_up(study), *_tests(study), *_shortlist(study)],
        [*_checks(study), *_limits(study)],
    ]
    return [" ".join(sentences) for sentences in paragraphs if sentences]


def _search(study: Study) -> Iterator[str]:
    spec = study.spec
    studied = counted(study.size, study.noun)
    if study.replication:
        yield f"The findings of an earlier analysis were fixed beforehand, and tested in {studied}."
    elif study.is_given:
        yield f"{counted(study.funnel['tested'], 'rule')} supplied by the analyst were counted in {studied}."
    else:
        algorithm = _ALGORITHMS.get(spec["algorithm"], spec["algorithm"])
        columns = "" if study.noun == "basket" else f" and {counted(len(study.ruleset['columns']), 'column')}"
        yield f"Rules were sought in {studied}{columns} by {algorithm}."
        yield from _limits_of_the_search(study)
    if spec["one_row_per"]:
        yield f"Only the first row for each {spec['one_row_per']} was used."
    if leaks := study.ruleset.get("set_aside"):
        yield f"Not searched, because not known before the outcome: {joined(leak['column'] for leak in leaks)}."
    if study.is_first_format and study.has_outcome:
        yield "This version did not screen the columns for any that are known only after the outcome."
    if study.held_out:
        yield f"{count(study.held_out)} of the {study.noun}s were held out at random, and took no part in the search."


def _limits_of_the_search(study: Study) -> Iterator[str]:
    spec = study.spec
    limits = []
    if spec["max_conditions"]:
        limits.append(f"at most {counted(spec['max_conditions'], 'condition')}")
    if (spec["min_patients"] or 0) > 1:
        limits.append(f"at least {counted(spec['min_patients'], study.noun)}")
    limits += [f"a {name} of at least {percent(spec[f'min_{name}'])}" for name in _SHARES if spec[f"min_{name}"]]
    if limits:
        yield f"A rule in the search had {joined(limits)}."
    if spec["select_features"]:
        yield "The columns were those with the most information on the outcome."


_SHARES = ("support", "confidence")


def _missing_values(study: Study) -> Iterator[str]:
    missing = study.spec["missing"]
    if study.noun == "basket":
        return
    if missing == "drop":
        yield "Rows with a missing value were left out."
    elif study.is_first_format or missing == "absent":
        yield 'A missing value meets no condition, so "the others" include patients whose value is unknown.'
    else:
        yield "Each rule, and the others beside it, was counted among the patients in whom all its columns are known."
    if missing in _FILLINGS:
        yield f"For the search alone, missing values were filled by {_FILLINGS[missing]}."


def _follow_up(study: Study) -> Iterator[str]:
    if study.follow_up and study.words["competing"]:
        yield (
            f"Risks by {study.horizon} are cumulative incidences (Aalen-Johansen), with {study.words['competing']} "
            "as a competing event. Hazard ratios are cause-specific, by Cox regression over all of follow-up."
        )
    elif study.follow_up:
        yield (
            f"Risks by {study.horizon} are Kaplan-Meier estimates. "
            "Hazard ratios are by Cox regression over all of follow-up."
        )
    if study.is_adjusted:
        forms = {one["form"] for one in study.ruleset["outcome"]["adjusted_for"]}
        splines = ", with numbers as natural cubic splines" if "curve" in forms else ""
        yield f"Tests and {study.effect_name}s are adjusted for {study.adjusters}{splines}. Rates and risks are not."


def _tests(study: Study) -> Iterator[str]:
    spec = study.spec
    family_size = study.ruleset["family_size"]
    if study.replication or not study.funnel["tested"]:
        return
    if family_size is None:
        yield "The rules were chosen by their outcomes and no rows were held out, so no significance is claimed."
        return
    test = "Fisher's exact test"
    if study.follow_up or study.is_adjusted:
        test = "a test of its observed against its expected events"
    rows = " in the held-out rows" if study.held_out else ""
    correction = "with no correction for the number of rules"
    if study.is_corrected:
        family = count(family_size) if family_size < 1e12 else f"{family_size:.1e}"
        method = _CORRECTIONS[spec["correction"]].format(permutations=count(spec["permutations"]))
        correction = f"corrected for {family} possible {'rule' if family_size == 1 else 'rules'} by {method}"
    yield f"Each rule had {test}{rows}, one-sided at {figure(spec['alpha'])}, {correction}."


def _shortlist(study: Study) -> Iterator[str]:
    model = "Cox" if study.follow_up else "logistic"
    if study.replication:
        correction = "corrected for their number" if study.is_corrected else "with no correction"
        yield f"Each finding was tested for its first claim, one-sided at {figure(study.spec['alpha'])}, {correction}."
        if any(one["kind"] for one in study.replication["findings"]):
            yield f"Effects are from a {model} regression with the other findings that could be tested."
    elif study.funnel["shortlist"] is None or not study.funnel["tested"]:
        return
    elif study.seeks_findings:
        price = ", at a price for the size of the search" if study.is_corrected else ""
        yield f"Findings are terms of a {model} regression, chosen one by one for what each adds to the others{price}."
        if study.funnel["shortlist"]:
            yield "A trend is tested along its whole column, and shown at one cut."
        if study.held_out:
            yield "A finding held if, in the held-out rows, it still added to the others in the same direction."
    else:
        yield (
            "The shortlist was chosen by covering: each rule needs all of its conditions, and is also significant "
            f"among the {study.noun}s that the earlier ones leave."
        )


def _checks(study: Study) -> Iterator[str]:
    spec = study.spec
    if study.seeks_findings and study.funnel["shortlist"] and spec["resamples"] and not study.replication:
        reruns = counted(spec["resamples"], "bootstrap rerun")
        yield f"Stability is the share of {reruns} that chose the same columns, going the same way."
        if not study.held_out and study.is_corrected:
            yield "The rate in new patients is the observed one, less the luck of selection that those reruns measured."
    if spec.get("by"):
        yield f"Effects were fitted again by {study.column(spec['by'])}, with an uncorrected test of heterogeneity."
    if control := study.ruleset["negative_control"]:
        shuffles = counted(control["shuffles"], "run")
        yield f"With the outcome shuffled, the job had a result in {control['shuffles_with_findings']} of {shuffles}."


def _limits(study: Study) -> Iterator[str]:
    yield "Intervals are 95%."
    if not study.held_out and not study.is_given and study.funnel["significant"] != 0:
        yield (
            f"No rows were held out, so a rule looks better here than it will in new {study.noun}s, and the ratios "
            "and their intervals do not allow for that."
        )
    yield f"The analysis used cardiorules {study.ruleset['engine_version']}, with seed {study.spec['seed']}."
