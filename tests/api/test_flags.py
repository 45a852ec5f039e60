"""The flags of `cardiorules mine`, as the job that they ask for."""

import click
import pytest

from cardiorules.cli.conditions import read_condition, read_outcome
from cardiorules.cli.flags import STAGES, JobFlags, RetestFlags
from cardiorules.cli.hints import Options, with_flags
from cardiorules.cli.overlap import are_apart
from cardiorules.rules import table
from cardiorules.tables.offers import how_to_send
from tests.harness import CONTRACT

DATASET = {
    "columns": [
        {"name": "num", "type": "numeric"},
        {"name": "age>65", "type": "numeric"},
        {"name": "site", "type": "categorical", "levels": ["a", "b", "Paris, Texas"]},
        {"name": "income", "type": "categorical", "levels": ["<=50K", ">50K"]},
        {"name": "pain", "type": "categorical", "levels": ["none", "some", "bad"], "ordered": True},
        {"name": "codes", "type": "items"},
    ]
}
NO_FLAGS = dict.fromkeys(
    ["outcome", "time", "adjust_for", "where", "exclude", "include", "options"], ()
) | dict.fromkeys(["horizon", "time_unit", "competing", "by", "from_ruleset", "holdout"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("num>0", ("num", ">", "0")),
        ("NUM >= 2", ("NUM", ">=", "2")),
        ("num==1", ("num", "=", "1")),
        ("age>65=1", ("age>65", "=", "1")),
        ("income=>50K", ("income", "=", ">50K")),
        ("income=<=50K", ("income", "=", "<=50K")),
        ("site=a, b", ("site", "in", ["a", "b"])),
        ("site=Paris, Texas", ("site", "=", "Paris, Texas")),
        ("site!=a", ("site", "!=", "a")),
        ("codes=I21", ("codes", "contains", "I21")),
        ("framingham_risk<0.1", ("framingham_risk", "<", "0.1")),
    ],
)
def test_conditions_are_read_by_the_tables_columns(text, expected):
    assert tuple(read_condition(text, DATASET).values()) == expected


def test_a_column_alone_is_an_outcome_but_no_condition():
    assert read_outcome(["age>65"], DATASET) == {"column": "age>65", "value": None}
    with pytest.raises(click.UsageError, match="operator"):
        read_outcome(["num", "site=a"], DATASET)


def test_a_study_runs_as_its_flags_say(local, cohort):
    dataset = local.upload(cohort)
    flags = {
        "outcome": ["chd=1", "died=1"],
        "time": ["followup_years"],
        "horizon": 5.0,
        "adjust_for": ["age,sex"],
        "by": "sex",
        "where": ["site=north,south"],
        "options": [("max_conditions", "1")],
    }
    ruleset = local.mine(dataset, **JobFlags(algorithm="apriori", **NO_FLAGS | flags).to_json(dataset))
    assert ruleset["outcome"]["event"] == "chd = 1 or died = 1"
    assert [adjuster["column"] for adjuster in ruleset["outcome"]["adjusted_for"]] == ["age", "sex"]
    assert ruleset["cohort"]["left_out"]["by_where"] == (cohort["site"] == "west").sum()
    assert len(local.rules(ruleset, limit=1)[0]["strata"]["items"]) == 2


@pytest.mark.parametrize("flags", [{"horizon": 5.0}, {"time": ["t"]}, {"from_ruleset": "abc"}])
def test_flags_that_lack_their_partner_are_refused_at_once(flags):
    with pytest.raises(click.UsageError, match="need"):
        JobFlags(algorithm="apriori", **NO_FLAGS | flags).check(has_service=False)


def test_the_stages_are_those_of_the_engine():
    assert tuple(table.STAGES) == STAGES


@pytest.mark.parametrize(("where", "by"), [("num>0", "site"), ("site=a", None)])
def test_a_retest_keeps_the_groups_unless_it_selects_one(where, by):
    job = RetestFlags(None, [where], [("alpha", "0.01")], []).to_json(
        {"id": "a1", "spec": {"by": "site", "where": []}}, DATASET
    )
    assert (job.get("by"), job["alpha"], job["from_ruleset"]) == (by, 0.01, "a1")


@pytest.mark.parametrize(
    ("message", "context", "flags"),
    [
        ("Only a `holdout` can test them.", {}, "--holdout SHARE"),
        ("Raise `min_patients`, or use `apriori`.", {}, "--set min_patients=VALUE"),
        ('Keep the first with "one_row_per": "a b". Or not.', {}, """--set 'one_row_per="a b"'"""),
        ('Set "prune": false, or not.', {}, "--set prune=false"),
        ("Upload it with `missing=` and that value.", {}, "--read missing=VALUE"),
        ("Choose another `missing`.", {}, "--set missing=VALUE"),
        ("Name it with `sheet`.", {"is_about_upload": True}, "--read sheet=VALUE"),
        ("Send `delimiter=%20`.", {"is_about_upload": True}, "--read 'delimiter= '"),
        ("Say so in `column_map`.", {"is_retest": True}, "--retest-set column_map=VALUE"),
        ('Name it: `"include": ["*", "a b"]`.', {}, "Name it: --include 'a b'."),
        ('Or `"outcome": {"column": "y", "time": "days"}`.', {}, "Or --time days."),
        (how_to_send({"sex": "s"}), {}, """--set 'concepts={"sex":"s"}'"""),
    ],
)
def test_a_message_has_the_flags_for_its_options(message, context, flags):
    printed = "\n".join(with_flags(message, Options.from_contract(CONTRACT), **context))
    assert flags in printed
    assert printed.count("--") == 1
    assert '": ' not in printed


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("site=a,b", "site=c", True),
        ("site=a,b", "SITE=B", False),
        ("site!=a", "site=a", True),
        ("site!=a", "site!=b", False),
        ("num<2020", "num>=2020", True),
        ("num<=2020", "num>=2020.0", False),
        ("num>1", "num<2", False),
        ("num=1,2", "num>2", True),
        ("pain<some", "pain=bad", True),
        ("pain>=some", "pain=bad", False),
        ("site=a", "num>1", False),
        ("codes=I21", "codes=I25", False),
    ],
)
def test_two_selections_are_apart_only_if_no_row_can_be_in_both(first, second, expected):
    assert are_apart([read_condition(first, DATASET)], [read_condition(second, DATASET)], DATASET) == expected
