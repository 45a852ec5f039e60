"""Each check takes a served rule set, and yields where one part of its report differs from the API."""

import re

import pytest

from tests.report.reading import disagreements


def ends(effect):
    return [effect["value"], *effect["interval"]] if effect else []


def groups(counts):
    """Events and patients under a rule, and then among the others."""
    return [counts["n11"], counts["n11"] + counts["n10"]], [counts["n01"], counts["n01"] + counts["n00"]]


def with_rate(group, served):
    return group if served.follow_up else [*group, group[0] / group[1]]


def unknown(rule, served):
    cohort = served.ruleset["cohort"]
    return ((cohort["held_out"] or cohort["mined"]) - sum((rule["holdout"] or rule)["counts"].values())) or None


def in_the_model(rule, served):
    retested = served.ruleset.get("replication", {}).get("findings", [])
    return rule["finding"] or next(one["new"] for one in retested if one["new"]["id"] == rule["id"])


def relative_risk(rule):
    if rule["holdout"]:
        return [rule["holdout"]["relative_risk"], *rule["holdout"]["relative_risk_interval"]]
    return [rule["measures"]["relative_risk"], *rule["intervals"]["relative_risk"]]


def check_row(row, expected):
    """Each cell but the first has its `expected` numbers, and a cell for which none are given has none."""
    yield from (f"There is no column {name}" for name, values in expected.items() if any(values) and name not in row)
    for heading, cell in list(row.items())[1:]:
        yield from disagreements(cell, expected.get(heading, []))


def check_facts(served):
    cohort, facts = served.ruleset["cohort"], served.report.facts
    size = cohort["mined"] + cohort["held_out"]
    yield from disagreements(facts["Data"], [cohort["rows"]])
    yield from disagreements(
        facts["Included"], [size, cohort["mined"], cohort["held_out"]][: 3 if cohort["held_out"] else 1]
    )
    yield from disagreements(facts.get("Left out", ""), filter(None, cohort["left_out"].values()))
    events = cohort["classes"][1]["rows"]
    expected = [events, events / size]
    if timed := served.follow_up:
        expected = [
            events,
            timed["median"],
            timed["horizon"],
            timed["risk_at_horizon"],
            timed["competing_events"] or None,
        ]
    yield from disagreements(facts["Outcome"], expected)


def check_sentences(served):
    for rule, (heading, rates, effect, *_, asides) in zip(served.findings, served.report.findings, strict=True):
        cuts = [one["value"] for one in rule["antecedent"] if one["op"] in ("<", ">=")]
        yield from disagreements(heading, cuts)
        own, others = (with_rate(group, served) for group in groups((rule["holdout"] or rule)["counts"]))
        survival = rule["survival"]
        risks = [survival["horizon"], survival["risk"], *survival["interval"], survival["others"]] if survival else []
        yield from disagreements(rates, [*risks, *own, *others, unknown(rule, served)])

        model = in_the_model(rule, served)
        tested = (
            [*ends(model["trend"]), model["trend"]["step"]] if model["trend"] else ends(model["independent_effect"])
        )
        yield from disagreements(effect, [*tested, (rule.get("replication") or model)["p_adjusted"]])

        expected = []
        if not rule["holdout"] and "replication" not in rule:
            expected = [model["stability"], *ends(model["rate_in_new_patients"]), survival and survival["horizon"]]
        if rule.get("strata"):
            expected.append(rule["strata"]["p_heterogeneity"])
        yield from disagreements(re.sub(r"</script>.*?\$x\^\$", "", asides), expected)


def check_findings_table(served):
    rows = iter(served.report.table("findings"))
    name = "hazard ratio" if served.follow_up else "odds ratio"
    for rule in served.findings:
        own, others = (with_rate(group, served) for group in groups((rule["holdout"] or rule)["counts"]))
        model = in_the_model(rule, served)
        p = {"Corrected p": [(rule.get("replication") or model)["p_adjusted"]]}
        is_rerun = not rule["holdout"] and "replication" not in rule
        expected = {
            "Events with it": own,
            "In the others": others,
            "Unknown": [unknown(rule, served)],
            f"{'Adjusted' if served.ruleset['spec']['adjust_for'] else 'Crude'} {name}": ends(rule["effect"]),
            f"Independent {name}": ends(model["independent_effect"]),
            "In new patients": ends(model["rate_in_new_patients"]) if is_rerun else [],
            "Stability": [model.get("stability")],
        }
        if survival := rule["survival"]:
            expected["Risk by 5 years"] = [survival["risk"], *survival["interval"]]
            expected["Risk in the others"] = [survival["others"], *survival["others_interval"]]
        else:
            expected["Relative risk"] = relative_risk(rule)
        yield from check_row(next(rows), expected if model["trend"] else expected | p)
        if model["trend"]:
            yield from check_row(next(rows), {f"Independent {name}": ends(model["trend"])} | p)
    yield from (f"A row too many: {row}" for row in rows)


def check_further_rules(served):
    further = [rule for rule in served.rules if rule["stage"] in ("significant", "productive")][:30]
    rows = served.report.table("rules") if further else []
    for rule, row in zip(further, rows, strict=True):
        own, others = (with_rate(group, served) for group in groups((rule["holdout"] or rule)["counts"]))
        expected = {"Events with it": own, "In the others": others, "Unknown": [unknown(rule, served)]}
        expected["Corrected p"] = [rule["significance"]["p_adjusted"]]
        if not served.follow_up:
            expected["Relative risk"] = relative_risk(rule)
        elif rule["survival"]:
            expected |= {"Risk by 5 years": [rule["survival"]["risk"]], "Hazard ratio": ends(rule["effect"])}
        yield from check_row(row, expected)
    stages = " ".join(row["Rules"] for row in served.report.table("stages"))
    yield from disagreements(stages, served.ruleset["funnel"].values())


def check_forest(plot, effects):
    printed = [text for text, place in plot.texts if place["text-anchor"] == "end"]
    yield from disagreements(" ".join(printed), [end for effect in effects for end in ends(effect)])
    for effect, (x, _), bar in zip(effects, plot.dots, plot.lines_of_width(1.5), strict=True):
        drawn = [plot.across(at, is_log=True) for at in (x, bar[0][0], bar[1][0])]
        if drawn != pytest.approx(ends(effect), rel=0.01):
            yield f"{effect} is drawn at {drawn}"


def check_effects_plot(served):
    if "replication" not in served.ruleset:
        tested = [rule["finding"]["trend"] or rule["finding"]["independent_effect"] for rule in served.findings]
        yield from check_forest(served.report.plot("effects"), tested)


def check_curves(served):
    for number, rule in enumerate(served.findings if served.follow_up else [], 1):
        plot, curves = served.report.plot(f"curves-{number}"), rule["curves"]
        ticks, *at_risk = plot.rows_of_labels()
        lines = [line for line in plot.lines_of_width(2) if len(line) > 2]
        for side, line, printed in zip(("covered", "others"), lines, at_risk, strict=True):
            known = [pair for pair in zip(curves["times"], curves[side]["risk"], strict=True) if pair[1] is not None]
            for (time, risk), (x, y) in zip(known, line[::2], strict=True):
                if abs(plot.across(x) - time) > 0.02 or abs(plot.up(y) - risk) > 0.001:
                    yield f"Curve {number} misses {risk} at {time}"
            if printed != [(curves[side]["at_risk"][curves["times"].index(time)], x) for time, x in ticks]:
                yield f"Curve {number} has {printed} at risk"


def check_strata(served):
    if not served.ruleset["spec"]["by"]:
        return
    rows = iter(served.report.table("strata"))
    for number, rule in enumerate(served.findings, 1):
        items = rule["strata"]["items"]
        yield from check_forest(served.report.plot(f"strata-{number}"), [item["effect"] for item in items])
        yield from check_row(next(rows), {"p for a difference": [rule["strata"]["p_heterogeneity"]]})
        for item in items:
            expected = dict(zip(("Events with it", "In the others"), groups(item["counts"]), strict=True))
            expected["Risk by 5 years"] = [item["survival"]["risk"]]
            expected["Risk in the others"] = [item["survival"]["others"]]
            yield from check_row(next(rows), expected | {"Adjusted hazard ratio": ends(item["effect"])})


def check_replication(served):
    if "replication" not in served.ruleset:
        return
    by_id = {one["new"]["id"]: one for one in served.ruleset["replication"]["findings"]}
    effects = []
    for rule, row in zip(served.findings, served.report.table("replication"), strict=True):
        finding = by_id[rule["id"]]
        expected = {"Corrected p": [finding["p_adjusted"]]}
        for side, cohort, ratio in (("first", "First cohort", "First"), ("new", "This cohort", "New")):
            figures = finding[side]
            effects.append(figures["trend"] or figures["independent_effect"])
            expected[cohort] = [figures["rate"], groups(figures["counts"])[0][1], figures["others_rate"]]
            expected[f"{ratio} odds ratio"] = ends(effects[-1])
        yield from check_row(row, expected)
    yield from check_forest(served.report.plot("cohorts"), effects[:8])


def check_baseline(served):
    baseline = served.overview["baseline"]
    sizes = [group["patients"] for group in baseline["groups"]]
    expected = [sizes]
    for column in baseline["columns"]:
        figures = []
        if column["type"] == "numbers":
            figures = [[value for one in column["spreads"] for value in spread(one)] + [column["difference"]]]
        for level in column["levels"][len(column["levels"]) == 2 :]:
            pairs = zip(level["patients"], column["known"], strict=True)
            figures.append([value for some, known in pairs for value in (some, some / known)] + [level["difference"]])
        expected += [[*figures[0], sizes[0] - column["known"][0] or None], *figures[1:]]
    for row, values in zip(served.report.table("baseline"), expected, strict=True):
        yield from disagreements(" ".join(list(row.values())[1:]), values)


def spread(one):
    return [one["quartiles"][place] for place in (1, 0, 2)] if one["quartiles"] else [one["mean"], one["sd"]]


def check_score(served):
    risk = served.ruleset["framingham"]
    opening = re.search(r"The mean \S+ Framingham risk.*?scored", served.report.text)[0]
    yield from disagreements(opening, [risk["years"], risk["mean_risk"], risk["patients_scored"]])
    for rule, row in zip(served.findings, served.report.table("score"), strict=True):
        expected = [risk["years"], rule["framingham"]["mean_risk"]]
        if "expects" in row["Their score"]:
            beyond = rule["framingham"]["beyond_score"]
            seen = dict.fromkeys([(rule["holdout"] or rule)["counts"]["n11"], beyond["observed_events"]])
            ratio = [beyond["odds_ratio"], beyond.get("hazard_ratio"), *beyond["interval"]]
            expected += [*seen, beyond["expected_events"], *ratio, beyond["p_adjusted"]]
        yield from disagreements(row["Their score"], expected)


def check_calibration(served):
    for calibration in served.overview["calibration"]:
        name = f"calibration-of-{calibration['of']}"
        plot = served.report.plot(f"{name}-plot")
        for group, row, (x, y) in zip(calibration["groups"], served.report.table(name), plot.dots, strict=True):
            expected = [group[key] for key in ("patients", "events", "predicted", "observed")] + group["interval"]
            yield from disagreements(" ".join(list(row.values())[1:]), expected)
            if [plot.across(x), plot.up(y)] != pytest.approx([group["predicted"], group["observed"]], abs=0.001):
                yield f"{group} is drawn elsewhere"
    printed = " ".join(re.findall(r"The c statistic is \S+", served.report.text))
    yield from disagreements(printed, [calibration["c_statistic"] for calibration in served.overview["calibration"]])


def check_points(served):
    for points in (served.ruleset["classifier"] or {}).get("points", []):
        for term, row in zip(points["terms"], served.report.table("points-1"), strict=True):
            yield from check_row(row, {"Points": [term["points"]], "If unknown": [term["if_unknown"]]})
            if term["scale"]:
                yield from disagreements(row["Line"], [term["scale"][key] for key in ("step", "low", "high")])
        risks = {str(one["total"]): one["risk"] for one in points["risks"]}
        for row in served.report.table("risks-1"):
            yield from disagreements(row["Chance"], [risks[row["Total"]]])
