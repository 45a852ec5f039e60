"""The real application in this process, with jobs run on request. Every answer is checked against the contract."""

import re
from functools import cache
from pathlib import Path

import jsonschema
import orjson
import polars as pl
import yaml

from cardiorules.backend import jobs, keys
from cardiorules.backend.settings import Settings
from cardiorules.backend.store import Store
from cardiorules.backend.upgrade import upgrade
from cardiorules_service.app import create_app
from cardiorules_workers.attempt import run_attempt

CONTRACT = yaml.load((Path(__file__).parents[1] / "openapi.yaml").read_text(), yaml.CSafeLoader)
_CHECKED_BYTES = 100_000


@cache
def _validator(rule, method, status, kind):
    responses = CONTRACT["paths"][re.sub(r"<(\w+)>", r"{\1}", rule)][method]["responses"]
    schema = responses[str(status) if status < 400 else "default"]["content"][kind]["schema"]
    return jsonschema.Draft202012Validator(schema | {"components": CONTRACT["components"]})


class Api:
    def __init__(self, environment):
        self.store = Store.open(Settings.from_env(environment))
        upgrade(self.store)
        self.app = create_app(self.store)
        self.key = self.new_key("admin")

    def close(self):
        self.app.extensions["counting"].write()
        self.app.extensions["celery"].close()
        self.store.database.dispose()

    def new_key(self, scope, tenant="default", days=None):
        return keys.create(self.store, tenant, scope, f"{scope} of {tenant}", days)[1]

    def send(self, method, path, body=None, key=None, headers=None, **options):
        headers = {"Authorization": f"Bearer {key or self.key}"} | (headers or {})
        if body is not None:
            options |= {"data": orjson.dumps(body), "content_type": "application/json"}
        response = self.app.test_client().open(path, method=method, headers=headers, buffered=True, **options)
        if response.is_json and len(response.data) < _CHECKED_BYTES and response.status_code not in (404, 405):
            rule = self.app.url_map.bind("").match(path.partition("?")[0], method, return_rule=True)[0].rule
            if rule != "/openapi.json":
                _validator(rule, method.lower(), response.status_code, response.mimetype).validate(response.json)
        return response

    def call(self, method, path, body=None, status=None, **options):
        response = self.send(method, path, body, **options)
        assert response.status_code == status if status else response.status_code < 300, response.text
        return orjson.loads(response.data) if response.is_json else response.data

    def get(self, path, status=200, key=None, **query):
        return self.call("GET", path, status=status, key=key, query_string=query or None)

    def post(self, path, body, status=None, **options):
        return self.call("POST", path, body, status, **options)

    def upload(self, table, status=201, key=None, **query):
        data = table.write_csv().encode() if isinstance(table, pl.DataFrame) else table
        return self.call("POST", "/v1/datasets", status=status, key=key, data=data, query_string=query)

    def submit(self, dataset, status=202, key=None, **spec):
        return self.post("/v1/jobs", {"dataset_id": dataset["id"], "algorithm": "apriori"} | spec, status, key=key)

    def work(self):
        while attempt := jobs.claim(self.store, "test"):
            run_attempt(attempt)

    def finish(self, job):
        self.work()
        return self.get(f"/v1/jobs/{job['id']}")

    def mine(self, table, **spec):
        job = self.finish(self.submit(table if isinstance(table, dict) else self.upload(table), **spec))
        assert job["state"] == "succeeded", job["error"]
        return self.get(f"/v1/rulesets/{job['ruleset_id']}")

    def rules(self, ruleset, **query):
        return self.get(f"/v1/rulesets/{ruleset['id']}/rules", **query)["items"]

    def stored_objects(self):
        return self.store.objects.paths()
