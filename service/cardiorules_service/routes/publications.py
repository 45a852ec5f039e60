"""The routes that publish rule sets to EHRs, and that list, silence, roll back and withdraw publications."""

import re
from dataclasses import asdict

from flask import Response

from cardiorules.backend import publications, schema
from cardiorules.backend.deletion import with_room
from cardiorules.backend.records import Row, iso_time
from cardiorules.backend.rollbacks import version_numbered
from cardiorules.backend.rulesets import summary_of
from cardiorules.clinical.fhir.chart import CHARTED
from cardiorules.clinical.models import MODELS
from cardiorules.errors import InputError, listed
from cardiorules.predict.matching.population import resolve_population
from cardiorules.runtime.values import Json
from cardiorules.study.outcome_option import outcome_text
from cardiorules.tables.notices import Notice
from cardiorules.tables.risk import SCORE_COLUMN
from cardiorules_service import audit
from cardiorules_service.answers import answer, no_content, page_of_records
from cardiorules_service.cds.services import RISK_SERVICE
from cardiorules_service.context import caller, find_record, store
from cardiorules_service.published import failed_findings, finding_count, is_validated, matcher_of
from cardiorules_service.routing import ADMIN, ANALYST, Routes
from cardiorules_service.schemas.common import PageQuerySchema, list_of
from cardiorules_service.schemas.patients import (
    ModeSchema,
    PublicationRequestSchema,
    PublicationSchema,
    PublicationVersionSchema,
    RollbackSchema,
)

routes = Routes("publications", "The rule sets that EHRs see, and for whom.")

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,62}")
_EXAMPLE = {
    "ruleset_id": "7c1d9e40a3b2f6584d0e9a17",
    "outcome": "coronary heart disease within ten years",
    "population": {
        "description": "Adults of 30 to 74 without cardiovascular disease",
        "conditions": [
            {"column": "age", "op": "in_range", "value": [30, 75]},
            {"column": "prior_cvd", "op": "=", "value": False},
        ],
    },
}


@routes.operation(
    "PUT /v1/publications/<name>",
    ADMIN,
    PublicationSchema,
    body=PublicationRequestSchema,
    example=_EXAMPLE,
    audited=True,
)
def publish(name: str, body: Json) -> Response:
    """Publish a rule set under a name, as its next version. It becomes a CDS Hooks service of that name.

    A silent version is evaluated and counted but shows no card. A live version that is there stays live beside it.
    """
    if not _NAME.fullmatch(name) or name == RISK_SERVICE:
        raise InputError("name", f"Use up to 63 lower-case letters, digits, - and _, other than {RISK_SERVICE}.")
    ruleset = find_record(schema.rulesets, body["ruleset_id"], "ruleset_id")
    spec = summary_of(ruleset)["spec"]
    if spec["outcome"] is None:
        raise InputError("ruleset_id", "Only rules that predict an outcome can be published.")
    concept_by_column = _concepts_needed(ruleset, body["population"])
    description = {
        "title": body.get("title", name),
        "outcome": body.get("outcome") or outcome_text(spec["outcome"]),
        "population": body["population"],
        "validated": is_validated(summary_of(ruleset)),
        "concepts": [concept for concept in CHARTED if concept in concept_by_column.values()],
        "restores": None,
        "warnings": [*_empty_warnings(ruleset), *_holdout_warnings(ruleset), *_fhir_warnings(concept_by_column)],
    }
    draft = publications.Draft(ruleset.id, _publisher(), description)
    return _after_change(name, publications.publish(store(), caller().tenant, name, draft, body.get("mode")))


def _concepts_needed(ruleset: Row, population: Json) -> dict[str, str]:
    """Map each column that the rules or the population use to its clinical concept, if it has one."""
    matcher = matcher_of(ruleset, None, is_published=True)
    conditions = resolve_population(population["conditions"], matcher.vocabulary)
    columns = [*matcher.columns, *(condition.column for condition in conditions)]
    vocabulary = matcher.vocabulary
    concept_by_column = {column: vocabulary.concept_of(column) for column in columns if not vocabulary.is_score(column)}
    if vocabulary.risk_model and any(map(vocabulary.is_score, columns)):
        model = MODELS[vocabulary.risk_model]
        # Race is read for the risk alone, with the Patient.
        inputs = [concept for concept in ("prior_cvd", *model.inputs, *model.excludes) if concept in CHARTED]
        concept_by_column |= {f"{SCORE_COLUMN}.{concept}": concept for concept in inputs}
    return concept_by_column


def _empty_warnings(ruleset: Row) -> list[Json]:
    if len(matcher_of(ruleset, None, is_published=True).rules):
        return []
    return [asdict(Notice("no-rules", "No rule passed all of the job's stages, so no card will ever be shown."))]


def _holdout_warnings(ruleset: Row) -> list[Json]:
    failed = failed_findings(ruleset)
    if not failed:
        return []
    summary = summary_of(ruleset)
    rows = "the new dataset" if "replication" in summary else "the held-out rows"
    message = (
        f"{len(failed)} of the {finding_count(summary)} findings did not hold on {rows}, and will match no patient."
    )
    return [asdict(Notice("did-not-hold", message))]


def _fhir_warnings(concept_by_column: dict[str, str]) -> list[Json]:
    uncharted = sorted(column for column, concept in concept_by_column.items() if concept not in CHARTED)
    if not uncharted:
        return []
    message = f"FHIR data do not give {listed(uncharted)}, so CDS Hooks cannot decide conditions on them."
    return [asdict(Notice("not-in-fhir", message))]


@routes.operation(
    "POST /v1/publications/<name>/rollback", ADMIN, PublicationSchema, body=RollbackSchema, example={}, audited=True
)
def roll_back(name: str, body: Json) -> Response:
    """Publish an earlier version again, as the next version. The publication stays live or silent, and a trial ends."""
    number = publications.roll_back(store(), caller().tenant, name, _publisher(), body.get("version"))
    return _after_change(name, number)


@routes.operation(
    "PUT /v1/publications/<name>/mode",
    ADMIN,
    PublicationSchema,
    body=ModeSchema,
    example={"mode": "live"},
    audited=True,
)
def set_publication_mode(name: str, body: Json) -> Response:
    """Turn a publication live or silent. No version is added, and its counts are kept.

    Where a silent version is on trial beside a live one, `live` puts it in that one's place, and `silent` retires it.
    """
    number = publications.set_mode(store(), caller().tenant, name, body["mode"], body.get("version"))
    return _after_change(name, number)


@routes.operation("DELETE /v1/publications/<name>/trial", ADMIN, PublicationSchema, audited=True)
def end_trial(name: str) -> Response:
    """Retire the silent version that runs beside the live one. Its counts are kept."""
    return _after_change(name, publications.end_trial(store(), caller().tenant, name))


@routes.operation("GET /v1/publications", ANALYST, list_of(PublicationVersionSchema), query=PageQuerySchema)
def list_publications(query: Json) -> Response:
    """List the newest running version of each publication."""
    running = publications.all_running(store(), caller().tenant)
    live_by_name = {publication.in_force.name: publication.live for publication in running}

    def describe(version: Row) -> Json:
        return _describe(version, live_by_name.get(version.name))

    return page_of_records(schema.publications, query, describe, publications.IS_CURRENT)


@routes.operation("GET /v1/publications/<name>", ANALYST, PublicationSchema)
def get_publication(name: str) -> Response:
    """Get a publication and its history."""
    return _with_history(publications.history(store(), caller().tenant, name))


@routes.operation("DELETE /v1/publications/<name>", ADMIN, status=204, audited=True)
def withdraw_publication(name: str) -> Response:
    """Withdraw a publication with all its versions and counts. The audit records keep who published what."""
    version = with_room(store(), lambda: publications.withdraw(store(), caller().tenant, name))
    audit.note(publication=name, version=version)
    return no_content()


def _publisher() -> str:
    return f"{caller().name} ({caller().identity})"


def _after_change(name: str, number: int) -> Response:
    """Note in the audit which version was changed, and answer with the publication."""
    history = publications.history(store(), caller().tenant, name)
    changed = version_numbered(number, history)
    audit.note(publication=name, version=number, ruleset_id=changed.ruleset_id, mode=changed.mode)
    return _with_history(history)


def _with_history(history: list[Row]) -> Response:
    running = publications.Running.among(history)
    newest = _describe(running.versions[-1], running.live)
    return answer(newest | {"history": [_describe(version, running.live) for version in history]})


def _describe(version: Row, live: Row | None) -> Json:
    return {
        "name": version.name,
        "version": version.version,
        "ruleset_id": version.ruleset_id,
        **version.description,
        "mode": version.mode,
        "live_version": live.version if live else None,
        "published_by": version.published_by,
        "published_at": iso_time(version.created_at),
        "retired_at": iso_time(version.retired_at),
    }
