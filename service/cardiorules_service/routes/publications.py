"""The routes that publish rule sets to EHRs, and that list, roll back and withdraw publications."""

import re
from dataclasses import asdict

from flask import Response

from cardiorules.backend import publications, schema
from cardiorules.backend.records import NotFoundError, Row, iso_time
from cardiorules.backend.rulesets import summary_of
from cardiorules.clinical.fhir.chart import CHARTED
from cardiorules.errors import InputError, listed
from cardiorules.predict.matching.population import resolve_population
from cardiorules.runtime.values import Json
from cardiorules.tables.notices import Notice
from cardiorules_service import audit
from cardiorules_service.answers import answer, no_content, page_of_records
from cardiorules_service.cds.services import RISK_SERVICE
from cardiorules_service.context import caller, find_record, store
from cardiorules_service.published import failed_findings, matcher_of
from cardiorules_service.routing import ADMIN, ANALYST, Routes
from cardiorules_service.schemas.common import PageQuerySchema, list_of
from cardiorules_service.schemas.patients import (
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
    """Publish a rule set under a name, as its next version. It becomes a CDS Hooks service of that name."""
    if not _NAME.fullmatch(name) or name == RISK_SERVICE:
        raise InputError("name", f"Use up to 63 lower-case letters, digits, - and _, other than {RISK_SERVICE}.")
    ruleset = find_record(schema.rulesets, body["ruleset_id"], "ruleset_id")
    spec = summary_of(ruleset)["spec"]
    if spec["outcome"] is None:
        raise InputError("ruleset_id", "Only rules that predict an outcome can be published.")
    concept_by_column = _concepts_needed(ruleset, body["population"])
    description = {
        "title": body.get("title", name),
        "outcome": body.get("outcome") or _outcome_text(spec["outcome"]),
        "population": body["population"],
        "validated": spec["holdout"] > 0,
        "concepts": [concept for concept in CHARTED if concept in concept_by_column.values()],
        "restores": None,
        "warnings": [*_holdout_warnings(ruleset), *_fhir_warnings(concept_by_column)],
    }
    return _add_version(name, ruleset.id, description)


def _concepts_needed(ruleset: Row, population: Json) -> dict[str, str | None]:
    """Map each column that the rules or the population use to its clinical concept, if it has one."""
    matcher = matcher_of(ruleset, None, is_published=True)
    conditions = resolve_population(population["conditions"], matcher.vocabulary)
    columns = [*matcher.columns, *(condition.column for condition in conditions)]
    return {column: matcher.vocabulary.concept_of(column) for column in columns}


def _outcome_text(outcome: Json) -> str:
    return " = ".join(str(part) for part in outcome.values() if part is not None)


def _holdout_warnings(ruleset: Row) -> list[Json]:
    failed = failed_findings(ruleset)
    if not failed:
        return []
    findings = summary_of(ruleset)["funnel"]["shortlist"]
    message = f"{len(failed)} of the {findings} findings did not hold on the held-out rows, and will match no patient."
    return [asdict(Notice("did-not-hold", message))]


def _fhir_warnings(concept_by_column: dict[str, str | None]) -> list[Json]:
    uncharted = sorted(column for column, concept in concept_by_column.items() if concept not in CHARTED)
    if not uncharted:
        return []
    message = f"FHIR data do not give {listed(uncharted)}, so CDS Hooks cannot decide conditions on them."
    return [asdict(Notice("not-in-fhir", message))]


@routes.operation(
    "POST /v1/publications/<name>/rollback", ADMIN, PublicationSchema, body=RollbackSchema, example={}, audited=True
)
def roll_back(name: str, body: Json) -> Response:
    """Publish an earlier version again, as the next version."""
    history = _history(name)
    newest = history[0]
    # A rollback counts as the version that it restored, so that rolling back twice goes further back.
    in_force = newest.description["restores"] or newest.version
    wanted = body.get("version", in_force - 1)
    for version in history:
        if version.version == wanted:
            return _add_version(name, version.ruleset_id, version.description | {"restores": wanted})
    raise InputError("version", f"There is no such earlier version. The newest is {newest.version}.")


@routes.operation("GET /v1/publications", ANALYST, list_of(PublicationVersionSchema), query=PageQuerySchema)
def list_publications(query: Json) -> Response:
    """List the current version of each publication."""
    return page_of_records(schema.publications, query, _describe, publications.IS_CURRENT)


@routes.operation("GET /v1/publications/<name>", ANALYST, PublicationSchema)
def get_publication(name: str) -> Response:
    """Get a publication and its history."""
    return _with_history(name)


@routes.operation("DELETE /v1/publications/<name>", ADMIN, status=204, audited=True)
def withdraw_publication(name: str) -> Response:
    """Withdraw a publication with all its versions. The audit records keep who published what."""
    newest = _history(name)[0]
    audit.note(publication=name, version=newest.version)
    publications.withdraw(store(), caller().tenant, name)
    return no_content()


def _add_version(name: str, ruleset_id: str, description: Json) -> Response:
    publisher = f"{caller().name} ({caller().identity})"
    version = publications.add_version(store(), caller().tenant, name, ruleset_id, publisher, description)
    audit.note(publication=name, version=version, ruleset_id=ruleset_id)
    return _with_history(name)


def _history(name: str) -> list[Row]:
    """List a publication's versions, newest first, or raise `NotFoundError`."""
    history = publications.history(store(), caller().tenant, name) if _NAME.fullmatch(name) else []
    if not history:
        raise NotFoundError("name", "There is no such publication.")
    return history


def _with_history(name: str) -> Response:
    history = [_describe(version) for version in _history(name)]
    return answer(history[0] | {"history": history})


def _describe(version: Row) -> Json:
    return {
        "name": version.name,
        "version": version.version,
        "ruleset_id": version.ruleset_id,
        **version.description,
        "published_by": version.published_by,
        "published_at": iso_time(version.created_at),
    }
