"""The OpenAPI contract and its page. `python -m cardiorules_service.contract` prints `openapi.yaml`."""

import sys
from importlib.resources import files
from typing import Any

import flask_smorest
import orjson
import yaml
from apispec.ext.marshmallow import MarshmallowPlugin
from flask import Flask, Response, request, send_from_directory
from marshmallow import RAISE, Schema
from werkzeug.local import LocalProxy

from cardiorules import __version__
from cardiorules.runtime.values import Json
from cardiorules_service.routes import BLUEPRINTS

_DESCRIPTION = """\
Upload a table of cardiac patients, mine rules from it, and ask about single patients.

A first analysis takes four calls:

1. `POST /v1/datasets` uploads the table.
2. `POST /v1/jobs` mines it. Its examples show the usual jobs.
3. `GET /v1/jobs/{job_id}?wait=5` gives the `ruleset_id` once the job has ended.
4. `GET /v1/rulesets/{ruleset_id}/rules?stage=shortlist` gives the findings, and `.../report` a page about them.

Send `Authorization: Bearer KEY`. Errors are RFC 9457 problems. Lists are `items`, `total` and `next`.
This is a research and decision-support tool, not a certified medical device."""
_FIRST = ("name", "stage", "format", "sort", "column", "bounds")
"""The query parameters that are most often wanted."""


class _Converter(MarshmallowPlugin.Converter):  # type: ignore[misc,valid-type]
    """A converter that also publishes a schema's docstring and whether it takes unknown members, and tidies queries."""

    def schema2jsonschema(self, schema: Any) -> Any:
        """Describe a marshmallow schema, given as a class or an instance, in JSON Schema."""
        json_schema = super().schema2jsonschema(schema)
        schema_class = type(schema) if isinstance(schema, Schema) else schema
        docstring = vars(schema_class).get("__doc__")
        if docstring:
            json_schema["description"] = " ".join(docstring.split())
        return json_schema | {"additionalProperties": schema.opts.unknown != RAISE}

    def field2pattern(self, field: Any, **options: Any) -> Json:
        """Give a field's pattern with JavaScript's sign for the end. With Python's, the page refuses every value."""
        attributes = super().field2pattern(field, **options)
        return {name: pattern.replace(r"\Z", "$") for name, pattern in attributes.items()}

    def schema2parameters(self, schema: Any, **options: Any) -> list[Json]:
        """List a query's parameters, the common ones first. Those with the same `x-group` are folded into one."""
        parameters = []
        groups: dict[str, Json] = {}
        for parameter in super().schema2parameters(schema, **options):
            group = parameter["schema"].pop("x-group", None)
            if group is None:
                parameters.append(parameter)
            else:
                folded = groups.setdefault(group["name"], _exploded_object(group))
                folded["schema"]["properties"][parameter["name"]] = parameter["schema"]
        return sorted([*parameters, *groups.values()], key=_place)


def _exploded_object(group: Json) -> Json:
    """A parameter whose members are sent under their own names. Without an example, the page would send them all."""
    schema = {"type": "object", "properties": {}, "additionalProperties": False}
    return {"in": "query", **group, "style": "form", "explode": True, "schema": schema, "example": {}}


def _place(parameter: Json) -> int:
    return _FIRST.index(parameter["name"]) if parameter["name"] in _FIRST else len(_FIRST)


class _Plugin(MarshmallowPlugin):
    """apispec's marshmallow plugin, with our converter."""

    Converter = _Converter


class _Api(flask_smorest.Api):  # type: ignore[misc]
    """An API whose contract names the prefix under which it is served, so that calls from its page arrive."""

    def _openapi_json(self) -> Response:
        contract = self.spec.to_dict()
        if request.script_root:
            contract = contract | {"servers": [{"url": request.script_root}]}
        return Response(orjson.dumps(contract, option=orjson.OPT_NON_STR_KEYS), mimetype="application/json")


def build_api(app: Flask) -> flask_smorest.Api:
    """Add every route to the application, with the contract at /openapi.json and its page at /docs."""
    app.config.update(
        API_TITLE="cardiorules",
        API_VERSION=__version__,
        OPENAPI_VERSION="3.1.0",
        OPENAPI_URL_PREFIX="/",
        OPENAPI_SWAGGER_UI_PATH="/docs",
        OPENAPI_SWAGGER_UI_URL=LocalProxy(lambda: f"{request.script_root}/docs/assets/"),
        OPENAPI_SWAGGER_UI_CONFIG={"validatorUrl": None, "defaultModelsExpandDepth": 0, "defaultModelExpandDepth": 2},
    )
    info = {"description": _DESCRIPTION, "license": {"name": "Apache-2.0", "identifier": "Apache-2.0"}}
    api = _Api(app, spec_kwargs={"info": info, "marshmallow_plugin": _Plugin()})
    api.DEFAULT_ERROR_RESPONSE_NAME = None
    api.spec.components.schemas.clear()  # flask-smorest's own error and paging shapes, which are not used.
    api.spec.components.security_scheme("key", {"type": "http", "scheme": "bearer"})
    for blueprint in BLUEPRINTS:
        api.register_blueprint(blueprint)

    @app.get("/docs/assets/<name>")
    def docs_asset(name: str) -> Response:
        return send_from_directory(str(files("flask_swagger_ui") / "dist"), name)

    return api


def contract_text() -> str:
    """Write the contract as the text of `openapi.yaml`."""
    contract = build_api(Flask(__name__)).spec.to_dict()
    # A trip through JSON leaves only plain types, and makes the status codes text.
    plain_contract = orjson.loads(orjson.dumps(contract, option=orjson.OPT_NON_STR_KEYS))
    return yaml.safe_dump(plain_contract, sort_keys=False, allow_unicode=True, width=120)


if __name__ == "__main__":
    sys.stdout.write(contract_text())
