"""Values that are known only to lie beyond a limit, such as an eGFR of `>60` or a troponin of `<5`.

Each is held as a stand-in: a number that differs from its limit in the twelfth digit, such as 60.0000000002. It sorts
where the value belongs, and it keeps its meaning wherever the column goes, into a frame or a stored file. A column's
stand-ins are always its least or its greatest value.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from cardiorules.runtime.values import plain_number

_STEPS = {"<": -2, "<=": -1, ">=": 1, ">": 2}
"""How far each kind of stand-in lies from its limit, in units of the twelfth digit."""


class Bound(NamedTuple):
    """What is known of a value: that it is `op` the `limit`."""

    op: str
    limit: float

    def __str__(self) -> str:
        return f"{self.op}{plain_number(self.limit)}"

    @property
    def is_upper(self) -> bool:
        """Whether the value lies above the limit."""
        return self.op.startswith(">")

    @property
    def stand_in(self) -> float:
        """The number that a column holds for it."""
        first_digit = math.floor(math.log10(abs(self.limit))) if self.limit else 0
        return self.limit + _STEPS[self.op] * 10.0 ** (first_digit - 11)

    def decides(self, op: str, threshold: float) -> bool:
        """Whether all that the value may be gives the same answer to a comparison, such as `>=` with 90."""
        if threshold != self.limit:
            return (threshold < self.limit) == self.is_upper
        if self.op == ">=":
            return op in (">=", "<")
        if self.op == "<=":
            return op in ("<=", ">")
        return True


def bound_of(value: float) -> Bound | None:
    """The bound that a number stands in for, or None for an ordinary number."""
    limit = float(f"{value:.6g}") if abs(value) > 1e-10 else 0.0
    if limit == value:
        return None
    bounds = [Bound(op, limit) for op in _STEPS]
    return next((bound for bound in bounds if bound.stand_in == value), None)


def bounds_of(least: float, greatest: float) -> list[Bound]:
    """The bounds of a column with these extremes. Most columns have none."""
    return [bound for bound in (bound_of(least), bound_of(greatest)) if bound]


def as_shown(value: float) -> float:
    """A number, or the limit for which it stands in."""
    bound = bound_of(value)
    return plain_number(bound.limit if bound else value)


def decidable_cuts(cuts: Iterable[float], least: float, greatest: float) -> list[float]:
    """Those `cuts` for which `>=` is known in every row of a column with these extremes. A stand-in gives its limit."""
    bounds = bounds_of(least, greatest)
    if not bounds:
        return list(cuts)
    at_limits = dict.fromkeys(map(as_shown, cuts))
    return [cut for cut in at_limits if all(bound.decides(">=", cut) for bound in bounds)]
