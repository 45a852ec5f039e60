"""Load the compiled code that requests use, so that no caller waits for it."""

from cardiorules.predict.jobs import read_job
from cardiorules.readers import read_table
from cardiorules.results.scoring import score_counts
from cardiorules.stats.significance import Correction
from cardiorules.study.planning import make_plan
from cardiorules.tables.table import Table


def warm_up() -> None:
    """Read a tiny file, plan a job on it, and score one rule."""
    table = Table.from_frame(read_table(b"sex,chd\nmale,1\nfemale,0\n"))
    make_plan(table, read_job({"algorithm": "apriori", "outcome": {"column": "chd"}}))
    score_counts([{"n11": 2, "n10": 1, "n01": 1, "n00": 2}], Correction("holm", 0.05, family_size=None))


if __name__ == "__main__":
    warm_up()
