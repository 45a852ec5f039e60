"""The API's reference lists and describes every option, with the common ones first."""

import dataclasses

import pytest

from cardiorules.predict.jobs import JOB_READER
from cardiorules.readers import ReadOptions
from cardiorules_service.schemas.rules import RuleQuerySchema
from tests.harness import CONTRACT

SCHEMAS = CONTRACT["components"]["schemas"]
JOB_EXAMPLES = CONTRACT["paths"]["/v1/jobs"]["post"]["requestBody"]["content"]["application/json"]["examples"]


def query_of(path, method):
    parameters = CONTRACT["paths"][path][method].get("parameters", [])
    return {parameter["name"]: parameter for parameter in parameters if parameter["in"] == "query"}


def undescribed(schema):
    """The names of the properties, at any depth, that have no description."""
    if isinstance(schema, list):
        return [name for inner in schema for name in undescribed(inner)]
    if not isinstance(schema, dict):
        return []
    if "$ref" in schema:
        return undescribed(SCHEMAS[schema["$ref"].rpartition("/")[2]])
    properties = schema.get("properties", {})
    inner = [*properties.values(), *map(schema.get, ("items", "allOf", "anyOf", "additionalProperties"))]
    return [name for name, shape in properties.items() if not shape.get("description")] + undescribed(inner)


def test_every_reading_option_is_listed():
    assert query_of("/v1/datasets", "post").keys() == {"name", *(one.name for one in dataclasses.fields(ReadOptions))}


def test_every_job_option_is_listed_and_described_and_the_common_ones_lead():
    listed = list(SCHEMAS["JobRequest"]["properties"])
    assert set(listed) == {"dataset_id", *JOB_READER.fields()}
    assert listed[:4] == ["dataset_id", "algorithm", "outcome", "where"]
    assert undescribed(SCHEMAS["JobRequest"]) == []


def test_every_query_parameter_is_described():
    operations = [(path, method) for path, item in CONTRACT["paths"].items() for method in item.keys() - {"parameters"}]
    lacking = [
        (one, name) for one in operations for name, about in query_of(*one).items() if not about.get("description")
    ]
    assert lacking == []


def test_the_bounds_on_rules_are_one_parameter_that_lists_them_all():
    query = query_of("/v1/rulesets/{ruleset_id}/rules", "get")
    assert len(query) < 15
    assert next(iter(query)) == "stage"
    bounds = query.pop("bounds")
    assert {*query, *bounds["schema"]["properties"]} == set(RuleQuerySchema().fields)
    assert (bounds["style"], bounds["explode"], bounds["example"]) == ("form", True, {})


def test_every_example_of_a_job_is_accepted(local, cohort):
    dataset = local.upload(cohort)
    first = local.mine(dataset, outcome={"column": "chd", "value": 1}, max_conditions=1, resamples=0)
    for example in JOB_EXAMPLES.values():
        real_ids = {"dataset_id": dataset["id"], "from_ruleset": first["id"]}
        job = {name: real_ids.get(name, value) for name, value in example["value"].items()}
        assert local.post("/v1/jobs", job, 202)["state"] == "queued"


@pytest.mark.parametrize("lines", ["a,b,c\nd\na,b\n", "a\nb,c,d\na,b\n", "I10;E11\nI10\nI21;E11;I10\n", "1,2\n4,5,6\n"])
def test_a_basket_file_that_is_refused_is_told_its_format(local, lines):
    assert "`format=baskets`" in local.upload(lines.encode() * 5, 422)["detail"]
    assert local.upload(lines.encode() * 5, format="baskets")["columns"][0]["type"] == "items"


def test_no_pattern_ends_as_only_python_writes_it():
    assert query_of("/v1/datasets", "post")["name"]["schema"]["pattern"].endswith("$")
    assert "\\Z" not in str(CONTRACT)
