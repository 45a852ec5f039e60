"""Rule sets that version 0.1.0 stored lose their rare values too."""

import io

import orjson
import polars as pl
import pytest
from sqlalchemy import create_engine, text

from cardiorules.backend.objects import Objects
from cardiorules.predict.matching.vocabulary import Vocabulary
from cardiorules.results.pruning import pruned_files, pruned_summary
from tests.erasing.test_markers import EVENT, MARKER, answer_for, delete, marked_table, upload
from tests.erasing.traces import traces
from tests.released import stored
from tests.released.test_released_home import differences
from tests.support import condition

INDEX = stored.index()
PATIENTS = {"id": INDEX["datasets"]["patients"]}
NOTE = f"seen by {MARKER}"
FILES = ("rules.parquet", "vocabulary.json")


def with_a_note(name, data):
    """A released file as it would be if one patient's `sex` were a note."""
    if name.endswith("vocabulary.json"):
        vocabulary = orjson.loads(data)
        if vocabulary["levels"].get("sex"):
            vocabulary["levels"]["sex"].append(NOTE)
        return orjson.dumps(vocabulary)
    if name.endswith("rules.parquet"):
        legend = orjson.loads(pl.read_parquet_metadata(io.BytesIO(data))["cardiorules"])
        legend["conditions"].append({"column": "sex", "op": "=", "value": NOTE})
        buffer = io.BytesIO()
        pl.read_parquet(data).write_parquet(buffer, metadata={"cardiorules": orjson.dumps(legend).decode()})
        return buffer.getvalue()
    return data


@pytest.mark.parametrize("dataset_is_gone", [False, True])
def test_the_upgrade_takes_unused_rare_values_and_changes_no_answer(stack, make_api, tmp_path, dataset_is_gone):
    database_url = stack.get("CARDIORULES_DATABASE_URL", f"sqlite:///{tmp_path}/records.sqlite")
    storage_url = stack.get("CARDIORULES_STORAGE_URL", (tmp_path / "objects").as_uri())
    objects = Objects(storage_url)
    stored.restore_records(database_url)
    stored.restore_objects(storage_url)
    for path in objects.paths():
        objects.put(path, with_a_note(path, objects.get(path)))
    if dataset_is_gone:
        engine = create_engine(database_url)
        with engine.begin() as connection:
            connection.execute(text("DELETE FROM datasets"))
        engine.dispose()

    api = make_api(stack)
    api.key = INDEX["keys"]["admin"]
    assert traces(api, MARKER) == {}
    apriori = {"id": INDEX["rulesets"]["apriori"]}
    assert "unseen category" in str(answer_for(api, apriori, sex=NOTE))
    if not dataset_is_gone:
        delete(api, PATIENTS)
    matches = [answer for answer in stored.answers() if answer["path"].endswith("/matches")]
    assert matches
    for answer in matches:
        assert list(differences(answer["content"], api.post(answer["path"], answer["body"]))) == []


def test_without_its_dataset_a_level_that_no_rule_names_is_kept_as_a_digest(local):
    dataset = upload(local, marked_table())
    rules = [{"antecedent": [condition("ward", "=", "north")]}]
    local.mine(dataset, algorithm="given", outcome=EVENT, rules=rules)
    (path,) = [path for path in local.stored_objects() if path.endswith("vocabulary.json")]
    files = {name: local.store.objects.get(path.replace("vocabulary.json", name)) for name in FILES}
    vocabulary = Vocabulary.from_bytes(pruned_files(files, None)["vocabulary.json"])
    assert "south" not in str(vocabulary.levels)
    assert [vocabulary.as_mined("ward", value) for value in ("north", "South", "west")] == ["north", "South", None]


def test_without_its_dataset_a_summary_loses_the_cells_that_it_quotes(local):
    local.mine(upload(local, marked_table()), outcome=EVENT, include=["ward"])
    paths = [path for path in local.stored_objects() if path.endswith(FILES)]
    files = {path.rpartition("/")[2]: local.store.objects.get(path) for path in paths}
    message = """'smoker' has '{}', 'no' and 'north'. Send "all"."""
    summary = pruned_summary({"spec": {}, "warnings": [{"message": message.format(NOTE)}]}, files)
    assert summary["warnings"] == [{"message": message.format("(erased 1)")}]
