import tempfile
from typing import Any

from flask import Response, send_file

from cardiorules.plan import make_plan
from cardiorules.review.explain import explain
from cardiorules.rules.frames import csv_chunks, write_parquet
from cardiorules.rules.records import to_records
from cardiorules.rules.selection import Selection, select
from cardiorules.ruleset import MEASURE_TREE_FILE, TREE_FILE
from cardiorules.spec import GivenRuleSchema, Spec
from cardiorules.store import datasets, deletion, schema
from cardiorules.store.records import ConflictError, NotFoundError, Record, moment
from service.answers import answer, nothing, page, page_of_records
from service.context import own, store
from service.loaded import rules_of, tree_of
from service.published import readable_ruleset
from service.routing import ANALYST, EHR, Routes
from service.schemas.common import PageQuerySchema, list_of
from service.schemas.rules import ExplanationSchema, RuleListSchema, RuleQuerySchema
from service.schemas.rulesets import RuleSetSchema, TreeQuerySchema, TreeSchema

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
    plan = make_plan(datasets.load_table(store(), dataset), Spec.from_json(summary["spec"]))
    return answer(explain(plan, rules_of(ruleset), summary, body))


@routes.operation(
    "GET /v1/rulesets/<ruleset_id>/tree", ANALYST, TreeSchema, query=TreeQuerySchema, also=["text/plain", _GRAPHVIZ]
)
def get_tree(ruleset_id: str, query: dict[str, Any]) -> Response:
    """Get the tree of a `c45` job, as JSON, text or Graphviz."""
    return _tree(ruleset_id, TREE_FILE, query["format"])


@routes.operation(
    "GET /v1/rulesets/<ruleset_id>/measure-tree",
    ANALYST,
    TreeSchema,
    query=TreeQuerySchema,
    also=["text/plain", _GRAPHVIZ],
)
def get_measure_tree(ruleset_id: str, query: dict[str, Any]) -> Response:
    """Get the tree over the rules' coded measures."""
    return _tree(ruleset_id, MEASURE_TREE_FILE, query["format"])


def _tree(ruleset_id: str, file: str, form: str) -> Response:
    view = tree_of(own(schema.rulesets, ruleset_id), file)
    if form == "json":
        return answer(view.as_json())
    return (
        Response(view.as_text(), mimetype="text/plain")
        if form == "text"
        else Response(view.as_graphviz(), mimetype=_GRAPHVIZ)
    )


def describe(ruleset: Record) -> dict[str, Any]:
    origin = {"job_id": ruleset.job_id, "dataset_id": ruleset.dataset_id, "created_at": moment(ruleset.created_at)}
    return {"id": ruleset.id, **origin, **ruleset.description["summary"]}
