"""Load the compiled code that requests use, so that no caller waits for it."""

from cardiorules.readers import read_table
from cardiorules.results.scoring import Testing, score_counts
from cardiorules.study.planning import make_plan
from cardiorules.study.schema import read_spec
from cardiorules.tables.table import Table


def warm_up() -> None:
    frame = read_table(b"sex,chd\nmale,1\nfemale,0\n")
    make_plan(Table.from_frame(frame), read_spec({"algorithm": "apriori", "outcome": {"column": "chd"}}))
    score_counts([{"n11": 2, "n10": 1, "n01": 1, "n00": 2}], Testing("holm", 0.05, None))


if __name__ == "__main__":
    warm_up()
