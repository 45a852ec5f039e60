"""Rolling a publication back, also where the released version wrote its history."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import insert

from cardiorules.backend import counters, publications, schema
from cardiorules.backend.database import new_id
from tests.ehr.test_matching import given, publish
from tests.support import condition


def small_ruleset(api, cohort):
    return given(api, cohort.head(200), [condition("sbp", ">=", 130)])


def roll_back(api, status=200, **body):
    return api.post("/v1/publications/chd/rollback", body, status)


def test_a_version_that_was_rolled_away_from_does_not_come_back(api, cohort):
    ruleset = small_ruleset(api, cohort)
    for title in ("older", "good", "bad"):
        publish(api, ruleset, title=title)
    assert roll_back(api)["title"] == "good"
    publish(api, ruleset, title="third")
    assert [roll_back(api)["title"] for _ in range(2)] == ["good", "older"]
    assert "no earlier version" in roll_back(api, 422)["detail"]
    assert api.get("/v1/publications/chd")["title"] == "older"

    assert roll_back(api, version=3)["title"] == "bad"
    assert roll_back(api)["title"] == "older"
    roll_back(api, 422, version=99)


def test_rollbacks_follow_a_stack_of_what_was_live(local, cohort):
    ruleset = small_ruleset(local, cohort)
    choices = random.Random(3).choices(["publish", "try", "roll back"], weights=[4, 2, 4], k=60)
    stack = [publish(local, ruleset, title="first")["title"]]
    for step, choice in enumerate(choices):
        if choice == "publish":
            stack.append(publish(local, ruleset, title=str(step))["title"])
        elif choice == "try":
            publish(local, ruleset, title="never live", mode="silent")
        elif len(stack) == 1:
            roll_back(local, 422)
        else:
            stack.pop()
            restored = roll_back(local)
            assert (restored["title"], restored["mode"]) == (stack[-1], "live")


def test_a_silenced_version_is_not_put_live_by_a_rollback(local, cohort):
    ruleset = small_ruleset(local, cohort)
    for title in ("good", "bad"):
        publish(local, ruleset, title=title)
    local.call("PUT", "/v1/publications/chd/mode", {"mode": "silent"})
    publish(local, ruleset, title="third", mode="live")
    assert roll_back(local)["title"] == "good"


def test_a_silent_publication_stays_silent_through_a_rollback(local, cohort):
    ruleset = small_ruleset(local, cohort)
    publish(local, ruleset, title="first", mode="silent")
    assert publish(local, ruleset, title="second")["mode"] == "silent"
    restored = roll_back(local)
    assert (restored["title"], restored["mode"], restored["live_version"]) == ("first", "silent", None)


@pytest.mark.parametrize(
    ("restores", "expected"),
    [
        ([None, None, 1, None], [1]),
        # The released rollback went from a copy to the number before it.
        ([None, None, None, 2, None, 4], [1]),
        ([None, None, 1, None, 3, 2], [1]),
        ([None, None, 1, None, 3, 2, None], [1]),
        ([None, None, None, None, 2, None], [2, 1]),
    ],
)
def test_a_history_as_the_released_version_wrote_it(local, cohort, restores, expected):
    ruleset = small_ruleset(local, cohort)
    publish(local, ruleset, name="model")
    (model,) = publications.history(local.store, "default", "model")
    with local.store.database.begin() as connection:
        for restored in restores:
            number = counters.add(connection, "publication:default:chd")
            row = {"id": new_id(), "tenant": "default", "name": "chd", "version": number, "published_by": "admin"}
            row |= {"ruleset_id": ruleset["id"], "description": model.description | {"restores": restored}}
            connection.execute(insert(schema.publications).values(row))
    assert [roll_back(local)["restores"] for _ in expected] == expected
    roll_back(local, 422)


def test_rollbacks_at_the_same_moment_take_turns(api, cohort):
    ruleset = small_ruleset(api, cohort)
    for _ in range(5):
        publish(api, ruleset)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: roll_back(api), range(4)))
    history = api.get("/v1/publications/chd")["history"]
    assert [version["restores"] for version in history[:4]] == [1, 2, 3, 4]
    assert [version["version"] for version in history if version["retired_at"] is None] == [9]
