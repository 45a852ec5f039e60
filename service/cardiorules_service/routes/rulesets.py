"""Reading rule sets: their rules, trees, item sets and report, and explanations."""

import tempfile
from typing import Any, cast

import numpy as np
from flask import Response, send_file

from cardiorules.backend import deletion, schema
from cardiorules.backend.records import ConflictError, NotFoundError, Row, iso_time
from cardiorules.backend.rulesets import summary_of, whole_summary_of
from cardiorules.results.csv_export import csv_chunks
from cardiorules.results.finished import finished_job, spec_to_plan_again
from cardiorules.results.frames import write_parquet
from cardiorules.results.records import explanation_record, to_records
from cardiorules.results.report.page import RULES_NEEDED, render_report
from cardiorules.results.selection import Selection, select
from cardiorules.results.words import Words
from cardiorules.results.workbook import as_workbook
from cardiorules.review.explain import explain
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.arrays import Ints
from cardiorules.study.parts import GivenRuleSchema, SentRule
from cardiorules_service.answers import answer, no_content, page, page_of_records
from cardiorules_service.context import find_record, store
from cardiorules_service.load.admission import heavy, take_turn
from cardiorules_service.load.spools import needing_disk
from cardiorules_service.plans import plan_for
from cardiorules_service.published import readable_ruleset
from cardiorules_service.routing import ANALYST, EHR, Routes
from cardiorules_service.ruleset_cache import FEW_RULES, best_rules, part_of, required_part, rules_of
from cardiorules_service.schemas.common import PageQuerySchema, list_of
from cardiorules_service.schemas.overview import OverviewSchema
from cardiorules_service.schemas.rules import ExplanationSchema, RuleListSchema, RuleQuerySchema
from cardiorules_service.schemas.rulesets import (
    ItemSetQuerySchema,
    ItemSetSchema,
    RuleSetSchema,
    TreeQuerySchema,
    TreeSchema,
)
from cardiorules_service.schemas.words import WordsQuerySchema

routes = Routes("rulesets", "What jobs found. A rule set never changes.")

_MOST_LIGHT_PAGE = 250
_PARQUET = "application/vnd.apache.parquet"
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_GRAPHVIZ = "text/vnd.graphviz"


@routes.operation("GET /v1/rulesets", ANALYST, list_of(RuleSetSchema), query=PageQuerySchema)
def list_rulesets(query: dict[str, Any]) -> Response:
    """List rule sets, newest first."""
    take_turn()
    return page_of_records(schema.rulesets, query, describe)


@routes.operation("GET /v1/rulesets/<ruleset_id>", EHR, RuleSetSchema, query=WordsQuerySchema)
def get_ruleset(ruleset_id: str, query: dict[str, Any]) -> Response:
    """Get a rule set's provenance, funnel and risk model."""
    ruleset, _ = readable_ruleset(ruleset_id)
    return answer(_words(ruleset).on_summary() if query["words"] else describe(ruleset))


def _words(ruleset: Row) -> Words:
    return Words(describe(ruleset), required_part(ruleset, "vocabulary"))


@routes.operation("DELETE /v1/rulesets/<ruleset_id>", ANALYST, status=204)
def delete_ruleset(ruleset_id: str) -> Response:
    """Delete a rule set, unless a publication holds it."""
    deletion.delete_ruleset(store(), find_record(schema.rulesets, ruleset_id).id)
    return no_content()


@routes.operation(
    "GET /v1/rulesets/<ruleset_id>/rules",
    EHR,
    RuleListSchema,
    query=RuleQuerySchema,
    also=["text/csv", _PARQUET, _XLSX],
)
def list_rules(ruleset_id: str, query: dict[str, Any]) -> Response:
    """List or export rules, best first.

    `stage=shortlist` gives the findings. Infinity sorts and filters as infinity; an undefined value sorts last and
    passes no filter.
    """
    ruleset, _ = readable_ruleset(ruleset_id)
    file_format = query["format"]
    limit = query.get("limit", 100 if file_format == "json" else None)
    if file_format != "json" or query.get("limit", 0) > _MOST_LIGHT_PAGE:
        heavy()
    stop = None if limit is None else query["offset"] + limit
    rule_table, positions, total = _choose(ruleset, _selection(query), stop)
    positions = positions[query["offset"] :]
    if file_format == "json":
        records = to_records(rule_table.take(positions))
        return page(_words(ruleset).on_rules(records) if query["words"] else records, total, query)
    return _export(ruleset, rule_table, positions, file_format)


def _choose(ruleset: Row, selection: Selection, stop: int | None) -> tuple[RuleTable, Ints, int]:
    """As few rules as will do, the positions among them of the first `stop` chosen ones, and how many are chosen."""
    summary = summary_of(ruleset)
    stage = selection.stage or "tested"
    total = cast(int | None, summary["funnel"].get(stage))
    is_stored_order = selection == Selection(stage=selection.stage)
    if is_stored_order and total is not None and stop is not None and stop <= FEW_RULES:
        take_turn()
        rule_table = best_rules(ruleset, min(stop, total))
        return rule_table, np.arange(len(rule_table)), total
    rule_table = rules_of(ruleset, stage)
    positions, total = select(rule_table, selection, summary["columns"], stop)
    return rule_table, positions, total


def _selection(query: dict[str, Any]) -> Selection:
    return Selection(
        stage=query.get("stage"),
        column=query.get("column", ()),
        outcome=query.get("outcome"),
        kept_by_measure_tree=query.get("kept_by_measure_tree"),
        least={key.removeprefix("min_"): bound for key, bound in query.items() if key.startswith("min_")},
        most={key.removeprefix("max_"): bound for key, bound in query.items() if key.startswith("max_")},
        pareto=query["pareto"].split(",") if "pareto" in query else (),
        sort=query.get("sort"),
    )


def _export(ruleset: Row, rule_table: RuleTable, positions: Ints, file_format: str) -> Response:
    name = f"rules-{ruleset.id}.{file_format}"
    if file_format == "csv":
        headers = {"Content-Disposition": f"attachment; filename={name}"}
        return Response(csv_chunks(rule_table, positions), mimetype="text/csv", headers=headers)
    if file_format == "xlsx":
        with needing_disk():
            workbook = as_workbook(rule_table, positions, rules_of(ruleset), _words(ruleset))
        return send_file(workbook, _XLSX, as_attachment=True, download_name=name)
    with needing_disk():
        file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
        write_parquet(rule_table, positions, file)
    file.seek(0)
    return send_file(file, _PARQUET, as_attachment=True, download_name=name)


@routes.operation(
    "POST /v1/rulesets/<ruleset_id>/explanations",
    ANALYST,
    ExplanationSchema,
    body=GivenRuleSchema,
    example={"antecedent": [{"column": "age", "op": ">=", "value": 55}]},
)
def explain_rule(ruleset_id: str, body: SentRule) -> Response:
    """Ask why a rule is not on the shortlist.

    The answer has its counts, the stage where it fell, the reason, and the rule that stands for it.
    """
    ruleset = find_record(schema.rulesets, ruleset_id)
    try:
        dataset = find_record(schema.datasets, ruleset.dataset_id)
    except NotFoundError:
        raise ConflictError("id", "The rule set's dataset was deleted, so no rule can be counted on it.") from None
    heavy()
    summary = whole_summary_of(store(), ruleset)
    rule_table = rules_of(ruleset)
    plan = plan_for(dataset, spec_to_plan_again(summary))
    explanation = explain(body, finished_job(summary, rule_table, plan))
    return answer(explanation_record(explanation, rule_table))


@routes.operation(
    "GET /v1/rulesets/<ruleset_id>/tree", ANALYST, TreeSchema, query=TreeQuerySchema, also=["text/plain", _GRAPHVIZ]
)
def get_tree(ruleset_id: str, query: dict[str, Any]) -> Response:
    """Get the tree of a `c45` job, as JSON, text or Graphviz."""
    return _tree(ruleset_id, "tree", query["format"])


@routes.operation(
    "GET /v1/rulesets/<ruleset_id>/measure-tree",
    ANALYST,
    TreeSchema,
    query=TreeQuerySchema,
    also=["text/plain", _GRAPHVIZ],
)
def get_measure_tree(ruleset_id: str, query: dict[str, Any]) -> Response:
    """Get the tree over the rules' coded measures."""
    return _tree(ruleset_id, "measure_tree", query["format"])


@routes.operation("GET /v1/rulesets/<ruleset_id>/itemsets", ANALYST, list_of(ItemSetSchema), query=ItemSetQuerySchema)
def list_itemsets(ruleset_id: str, query: dict[str, Any]) -> Response:
    """List the frequent, closed or maximal item sets of an `apriori` job without an outcome, the commonest first."""
    heavy()
    itemsets = required_part(find_record(schema.rulesets, ruleset_id), "itemsets")
    chosen = itemsets.positions(query["kind"])
    return page(itemsets.to_records(chosen[query["offset"] :][: query["limit"]]), len(chosen), query)


@routes.operation("GET /v1/rulesets/<ruleset_id>/overview", ANALYST, OverviewSchema)
def get_overview(ruleset_id: str) -> Response:
    """Get the baseline characteristics by outcome, and the calibration of the score and of the points.

    A job with `"review": false` has none, and nor has a rule set of format 1.
    """
    return answer(required_part(find_record(schema.rulesets, ruleset_id), "overview").to_bytes())


@routes.operation("GET /v1/rulesets/<ruleset_id>/report", ANALYST, also=["text/html"])
def get_report(ruleset_id: str) -> Response:
    """Get the rule set as one HTML page that loads nothing from outside and prints well."""
    heavy()
    ruleset = find_record(schema.rulesets, ruleset_id)
    parts = {name: part_of(ruleset, name) for name in ("vocabulary", "tree", "overview")}
    html = render_report(describe(ruleset), best_rules(ruleset, RULES_NEEDED), **parts)
    return Response(html, mimetype="text/html")


def _tree(ruleset_id: str, part: str, tree_format: str) -> Response:
    take_turn()
    view = required_part(find_record(schema.rulesets, ruleset_id), part)
    if tree_format == "json":
        return answer(view.as_json())
    if tree_format == "text":
        return Response(view.as_text(), mimetype="text/plain")
    return Response(view.as_graphviz(), mimetype=_GRAPHVIZ)


def describe(ruleset: Row) -> dict[str, Any]:
    """A rule set as the API shows it: where it came from, and its summary."""
    origin = {"job_id": ruleset.job_id, "dataset_id": ruleset.dataset_id, "created_at": iso_time(ruleset.created_at)}
    return {"id": ruleset.id, **origin, **whole_summary_of(store(), ruleset)}
