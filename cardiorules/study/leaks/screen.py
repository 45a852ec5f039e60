"""Which columns a job sets aside."""

from collections.abc import Sequence
from dataclasses import dataclass

from cardiorules.runtime.arrays import Ints
from cardiorules.study.outcome import Outcome
from cardiorules.tables.notices import Notice
from cardiorules.tables.table import Table


@dataclass(frozen=True)
class Leak:
    """A column that is not known beforehand."""

    column: str
    reason: str
    """A phrase that follows the column's name, such as "is a follow-up time"."""


def find_leaks(table: Table, outcome: Outcome, rows: Ints, names: Sequence[str]) -> list[Leak]:
    """The leaks among the columns `names`, in the table's order, judged on these table `rows`."""
    return []


def set_aside_notice(leaks: Sequence[Leak]) -> Notice:
    """The one line that tells which columns were set aside, why, and how to bring one back."""
    return Notice("set-aside", "")


def leak_in_rules_notice(leaks: Sequence[Leak]) -> Notice:
    """The one line that warns of leaks in the caller's own rules, which are tested all the same."""
    return Notice("leak-in-rules", "")
