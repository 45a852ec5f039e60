import tempfile
from typing import Any

from flask import Response, send_file

from cardiorules.backend import deletion, schema
from cardiorules.backend.records import ConflictError, NotFoundError, Row, moment
from cardiorules.results.frames import csv_chunks, write_parquet
from cardiorules.results.records import to_records
from cardiorules.results.selection import Selection, select
from cardiorules.review.explain import explain
from cardiorules.study.parts import GivenRuleSchema
from cardiorules.study.schema import read_spec
from cardiorules_service.answers import answer, nothing, page, page_of_records
from cardiorules_service.context import own, store
from cardiorules_service.plans import plan_for
from cardiorules_service.published import readable_ruleset
from cardiorules_service.routing import ANALYST, EHR, Routes
from cardiorules_service.ruleset_cache import part_of, required_part, rules_of
from cardiorules_service.schemas.common import PageQuerySchema, list_of
from cardiorules_service.schemas.rules import ExplanationSchema, RuleListSchema, RuleQuerySchema
from cardiorules_service.schemas.rulesets import (
    ItemSetQuerySchema,
    ItemSetSchema,
    RuleSetSchema,
    TreeQuerySchema,
    TreeSchema,
)

routes = Routes("rulesets", "What jobs found. A rule set never changes.")

_PARQUET, _GRAPHVIZ = "application/vnd.apache.parquet", "text/vnd.graphviz"


@routes.operation("GET /v1/rulesets", ANALYST, list_of(RuleSetSchema), query=PageQuerySchema)
def list_rulesets(query: dict[str, Any]) -> Response:
    """List rule sets, newest first."""
    return page_of_records(schema.rulesets, query, describe)


@routes.operation("GET /v1/rulesets/<ruleset_id>", EHR, RuleSetSchema)
def get_ruleset(ruleset_id: str) -> Response:
    """Get a rule set's provenance, funnel and risk model."""
    return answer(describe(readable_ruleset(ruleset_id)[0]))


@routes.operation("DELETE /v1/rulesets/<ruleset_id>", ANALYST, status=204)
def delete_ruleset(ruleset_id: str) -> Response:
    """Delete a rule set, unless a publication holds it."""
    deletion.delete_ruleset(store(), own(schema.rulesets, ruleset_id).id)
    return nothing()


@routes.operation(
    "GET /v1/rulesets/<ruleset_id>/rules", EHR, RuleListSchema, query=RuleQuerySchema, also=["text/csv", _PARQUET]
)
def list_rules(ruleset_id: str, query: dict[str, Any]) -> Response:
    """List or export rules, best first.

    `min_` and `max_` are inclusive and take any measure. Infinity sorts and filters as infinity; an undefined value
    sorts last and passes no filter.
    """
    ruleset, _ = readable_ruleset(ruleset_id)
    table, limit = rules_of(ruleset), query.get("limit", 100 if query["format"] == "json" else None)
    least, most = ({key[4:]: value for key, value in query.items() if key.startswith(end)} for end in ("min_", "max_"))
    plain = {
        name: query[name] for name in ("stage", "column", "outcome", "kept_by_measure_tree", "sort") if name in query
    }
    selection = Selection(
        least=least, most=most, pareto=query["pareto"].split(",") if "pareto" in query else (), **plain
    )
    rules, total = select(
        table, selection, ruleset.description["summary"]["columns"], limit and query["offset"] + limit
    )
    rules, name = rules[query["offset"] :], f"rules-{ruleset.id}.{query['format']}"
    if query["format"] == "csv":
        return Response(
            csv_chunks(table, rules),
            mimetype="text/csv",
            headers={"Content-Disposition": f"attachment; filename={name}"},
        )
    if query["format"] == "parquet":
        file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
        write_parquet(table, rules, file)
        file.seek(0)
        return send_file(file, _PARQUET, as_attachment=True, download_name=name)
    return page(to_records(table.take(rules)), total, query)


@routes.operation(
    "POST /v1/rulesets/<ruleset_id>/explanations",
    ANALYST,
    ExplanationSchema,
    body=GivenRuleSchema,
    example={"antecedent": [{"column": "age", "op": ">=", "value": 55}]},
)
def explain_rule(ruleset_id: str, body: dict[str, Any]) -> Response:
    """Ask why a rule is not on the shortlist.

    The answer has its counts, the stage where it fell, the reason, and the rule that stands for it.
    """
    ruleset = own(schema.rulesets, ruleset_id)
    try:
        dataset = own(schema.datasets, ruleset.dataset_id)
    except NotFoundError:
        raise ConflictError("id", "The rule set's dataset was deleted, so no rule can be counted on it.") from None
    summary = ruleset.description["summary"]
    # The rule set that it extended may be gone, and a run from scratch on the same columns is its equal.
    afresh = {"extends": None, "include": summary["columns"] or None} if summary["spec"].get("extends") else {}
    plan, _ = plan_for(dataset, read_spec(summary["spec"] | afresh))
    return answer(explain(plan, rules_of(ruleset), summary, body))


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
    itemsets = required_part(own(schema.rulesets, ruleset_id), "itemsets")
    chosen = itemsets.positions(query["kind"])
    return page(itemsets.to_records(chosen[query["offset"] :][: query["limit"]]), len(chosen), query)


@routes.operation("GET /v1/rulesets/<ruleset_id>/report", ANALYST, also=["text/html"])
def get_report(ruleset_id: str) -> Response:
    """Get the rule set as one HTML page that loads nothing from outside and prints well."""
    # matplotlib takes half a second to import, which a process that serves only EHRs need not pay.
    from cardiorules.results.report.page import render_report

    ruleset = own(schema.rulesets, ruleset_id)
    return Response(
        render_report(describe(ruleset), rules_of(ruleset), part_of(ruleset, "vocabulary"), part_of(ruleset, "tree")),
        mimetype="text/html",
    )


def _tree(ruleset_id: str, part: str, form: str) -> Response:
    view = required_part(own(schema.rulesets, ruleset_id), part)
    if form == "json":
        return answer(view.as_json())
    return (
        Response(view.as_text(), mimetype="text/plain")
        if form == "text"
        else Response(view.as_graphviz(), mimetype=_GRAPHVIZ)
    )


def describe(ruleset: Row) -> dict[str, Any]:
    origin = {"job_id": ruleset.job_id, "dataset_id": ruleset.dataset_id, "created_at": moment(ruleset.created_at)}
    return {"id": ruleset.id, **origin, **ruleset.description["summary"]}
