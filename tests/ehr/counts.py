"""What the tests of silent publications and of usage share."""

import polars as pl
from sqlalchemy import select

from tests.ehr.patients import pressure
from tests.ehr.test_fhir import TODAY
from tests.support import condition

HIGH_PRESSURE = [condition("sbp", ">=", 130)]
LOW_HDL = [condition("hdl", "<", 40)]
NORMAL_PRESSURE = pressure(115, day=TODAY)


def significant_patients():
    """Patients in whom every rule of these tests is significant."""
    ill = {"chd": 1, "sex": "male", "age": 72, "sbp": 150, "hdl": 35, "ldl": 160}
    well = {"chd": 0, "sex": "female", "age": 50, "sbp": 110, "hdl": 55, "ldl": 60}
    patients = pl.DataFrame([ill] * 30 + [ill | {"chd": 0}] * 20 + [well] * 40 + [well | {"chd": 1}] * 5)
    return patients.with_columns(pl.col("age", "sbp", "hdl", "ldl") + pl.int_range(pl.len()) % 20 / 10)


def runs(api, name="chd", **query):
    """The usage of a service, by version and mode."""
    listed = api.get(f"/v1/publications/{name}/usage", **query)["versions"]
    return {(run["version"], run["mode"]): run for run in listed}


def above_zero(figures):
    return {name: value for name, value in figures.items() if value and name not in ("id", "conditions", "start")}


def set_mode(api, mode, status=200, **more):
    return api.call("PUT", "/v1/publications/chd/mode", {"mode": mode, **more}, status)


def report(api, card, outcome="overridden", minute=0, service="chd", key=None, **more):
    item = {"card": card["uuid"], "outcome": outcome, "outcomeTimestamp": f"2026-03-01T09:{minute:02}:00Z", **more}
    api.post(f"/cds-services/{service}/feedback", {"feedback": [item]}, key=key)


def stored_rows(api, *sql_tables):
    api.app.extensions["counting"].write()
    with api.store.database.connect() as connection:
        return [row for sql_table in sql_tables for row in connection.execute(select(sql_table))]
