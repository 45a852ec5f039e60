"""A patient whose record replaces another, which a search under the new id may not reach."""

import pytest

from tests.ehr.hook_calls import BYPASS, ORDINARY, call_of, card_for, is_bound, is_established, summary
from tests.ehr.mock_fhir import fails
from tests.ehr.patients import man
from tests.ehr.test_fhir import predict


def merged_man(*more, earlier_ids=("old",)):
    links = [{"type": "replaces", "other": {"reference": f"Patient/{earlier}"}} for earlier in earlier_ids]
    return man(*more, link=links)


def test_the_earlier_record_is_searched(ehr, server):
    record = merged_man()
    assert summary(ehr, call_of(record, server)) == ORDINARY
    assert [request.query["patient"] for request in server.seen] == ["old"] * 4

    server.hold(merged_man(BYPASS | {"subject": {"reference": "Patient/old"}}))
    assert is_established(summary(ehr, call_of(record, server)))


def test_an_earlier_record_that_cannot_be_searched_leaves_a_lower_bound(ehr, server):
    card = card_for(ehr, call_of(merged_man()))
    assert is_bound(card["summary"])
    assert "An earlier record was merged into this one" in card["detail"]

    server.answers["Condition"] = fails(403)
    assert is_bound(summary(ehr, call_of(merged_man(), server)))


@pytest.mark.parametrize(("earlier_ids", "searched"), [(["a&_id=b"], ""), (list("abcdef"), "abcde")])
def test_an_odd_id_or_one_too_many_is_not_searched_for(ehr, server, earlier_ids, searched):
    assert is_bound(summary(ehr, call_of(merged_man(earlier_ids=earlier_ids), server)))
    assert {request.query["patient"] for request in server.seen} == set(searched)


def test_a_bundle_is_whole_only_with_the_earlier_record(local):
    assert "probabilityRange" in predict(local, merged_man())[2]["prediction"][0]
    whole = merged_man({"resourceType": "Patient", "id": "old"})
    assert "probabilityDecimal" in predict(local, whole)[2]["prediction"][0]
