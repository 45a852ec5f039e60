"""The count of unread codes, and what it must never hold."""

import json
from datetime import timedelta

import pytest
from sqlalchemy import update

from cardiorules.backend import schema, unread_codes
from cardiorules.backend.database import today
from tests.ehr.patients import SNOMED, diagnosis, man
from tests.ehr.test_cds import cards

LOCAL = "https://ehr.example.org/codes"
PREDICT = "/fhir/RiskAssessment/$predict"
WITHHELD = "(withheld)"


def counted(api, **options):
    return [(item["system"], item["code"], item["count"]) for item in api.get("/v1/unread-codes", **options)["items"]]


def test_calls_and_uploads_are_counted_by_tenant_until_cleared(api):
    record = man(diagnosis("X17", LOCAL), diagnosis("X17", LOCAL), diagnosis("44054006"))
    cards(api, record)
    api.post(PREDICT, man(diagnosis("X17", LOCAL), diagnosis("X18", LOCAL)))
    assert counted(api) == [(LOCAL, "X17", 2), (LOCAL, "X18", 1)]
    api.upload("\n".join(json.dumps(entry["resource"]) for entry in record["entry"]).encode())
    assert api.get("/v1/unread-codes", limit=1)["items"] == [
        {"kind": "condition", "system": LOCAL, "code": "X17", "count": 3, "last_seen": today().isoformat()}
    ]

    stranger = api.new_key("admin", "other")
    assert counted(api, key=stranger) == []
    api.call("DELETE", "/v1/unread-codes", key=stranger)
    assert len(counted(api)) == 2
    api.post(PREDICT, record)
    api.call("DELETE", "/v1/unread-codes")
    assert counted(api) == []


def test_codes_are_kept_and_anything_personal_is_withheld(local):
    kept = [(LOCAL, code) for code in ("4471", "QXZ", "CARD_X_01", "zz.104-b")]
    kept += [(SNOMED, "999999991000119104"), ("urn:oid:1.2.840.114350.1.13.0.1.7.2.696871", "88123"), ("EDG", "12")]
    personal = ["Jane Doe", "Doe", "DOE^JANE", "SMITH", "jane.doe1", "Doe-4711", "123-45-6789", "00482913", "MRN4829"]
    personal += ["1960-05-14", "14.5.60", "j@e.example", "5b1b0c6e-0000-4000-8000-000000000001", "7" * 500, "p1", "a\0"]
    systems = [f"{LOCAL}?patient=7", f"{LOCAL}/Patient/7", f"{LOCAL}/00482913", "Jane Doe", f"{LOCAL}/{'a' * 500}"]
    systems += [f"{LOCAL}/p1", "https://jane:secret@ehr.example.org", "urn:uuid:5b1b0c6e-0000-4000-8000-000000000001"]

    def sent(system, code):
        local.call("DELETE", "/v1/unread-codes")
        local.post(PREDICT, man(diagnosis(code, system)))
        ((stored_system, stored_code, _),) = counted(local)
        return stored_system, stored_code

    assert [sent(*coding) for coding in kept] == kept
    assert {code: sent(LOCAL, code) for code in personal} == dict.fromkeys(personal, (LOCAL, WITHHELD))
    assert {system: sent(system, "X17") for system in systems} == dict.fromkeys(systems, (WITHHELD, "X17"))
    assert sent(SNOMED, "00482913") == (SNOMED, WITHHELD)


@pytest.mark.parametrize("member", ["text", "display"])
def test_no_wording_is_kept(local, member):
    item = diagnosis("X17", LOCAL)
    holder = item["code"] if member == "text" else item["code"]["coding"][0]
    holder[member] = "Doe 4711"
    local.post(PREDICT, man(item))
    assert "Doe" not in str(counted(local))


def test_the_rarest_and_the_long_unseen_go(api, monkeypatch):
    monkeypatch.setattr(unread_codes, "MOST_CODES", 3)
    for _ in range(2):
        api.post(PREDICT, man(diagnosis("X99", LOCAL)))
    api.post(PREDICT, man(*[diagnosis(f"X{number}", LOCAL) for number in range(10)]))
    assert counted(api) == [(LOCAL, "X99", 2), (LOCAL, "X0", 1), (LOCAL, "X1", 1)]
    with api.store.database.begin() as connection:
        long_ago = today() - timedelta(days=91)
        connection.execute(update(schema.unread_codes).filter_by(code="X99").values(last_seen=long_ago))
    unread_codes.drop_expired(api.store)
    assert len(counted(api)) == 2
