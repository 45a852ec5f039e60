"""Requests generated from openapi.yaml must cause no 500, and answers must keep to it."""

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from cardiorules.synthetic import synthetic_cohort
from tests.harness import CONTRACT, Api

OPERATIONS = [
    (method.upper(), path) for path, item in CONTRACT["paths"].items() for method in item if method != "parameters"
]
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    api = Api({"CARDIORULES_HOME": str(tmp_path_factory.mktemp("contract"))})
    dataset = api.upload(synthetic_cohort(400))
    ruleset = api.mine(dataset, algorithm="c45", outcome={"column": "chd", "value": 1}, prune=False, correction="none")
    api.call(
        "PUT",
        "/v1/publications/chd",
        {"ruleset_id": ruleset["id"], "population": {"description": "all", "conditions": []}},
    )
    known = {
        "dataset_id": dataset["id"],
        "ruleset_id": ruleset["id"],
        "job_id": ruleset["job_id"],
        "name": "chd",
        "service_id": "chd",
    }
    yield api, schemathesis.openapi.from_wsgi("/openapi.json", api.app), known
    api.close()


def with_known(value, known):
    """Random ids and names would all end in 404 or 422, so real ones take their place."""
    if isinstance(value, dict):
        return {
            key: known[key] if key in known and isinstance(inner, str) else with_known(inner, known)
            for key, inner in value.items()
        }
    return [with_known(inner, known) for inner in value] if isinstance(value, list) else value


@pytest.mark.parametrize(("method", "path"), OPERATIONS)
def test_generated_requests(world, method, path):
    api, schema, known = world
    cases = [schema[path][method].as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

    @settings(max_examples=40 if method in ("POST", "PUT") else 12, phases=[Phase.generate])
    @given(st.one_of(cases), st.sampled_from(["chd", "age", "sex"]))
    def check(case, column):
        if method != "DELETE":
            case.path_parameters = with_known(case.path_parameters, known)
            case.body = with_known(case.body, known | {"column": column})
        case.call_and_validate(headers={"Authorization": f"Bearer {api.key}"}, checks=CHECKS)

    check()
    api.work()
    assert "internal" not in {job["error"]["code"] for job in api.get("/v1/jobs", state="failed")["items"]}
