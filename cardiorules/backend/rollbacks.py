"""Which version a rollback restores.

A rollback adds a copy of an earlier version. Here a copy counts as its *original*, the version that was published
first with that content.
"""

from collections.abc import Sequence

from cardiorules.backend.records import Row
from cardiorules.errors import InputError


def version_before(in_force: Row, history: Sequence[Row]) -> Row:
    """Find the newest original before the version in force that is safe to restore unasked.

    One that was rolled away from is never safe. Nor is one that ended silent, for a publication that is live.

    Args:
        in_force: The version to leave.
        history: All the publication's versions, newest first.

    Raises:
        InputError: There is none.
    """
    original_of: dict[int, int] = {}
    last_mode_of: dict[int, str] = {}
    rolled_away: set[int] = set()
    for version in reversed(history):
        restored = version.description["restores"]
        original = original_of[restored] if restored else version.version
        original_of[version.version] = original
        last_mode_of[original] = version.mode
        # A rollback also leaves behind whatever it jumps over.
        rolled_away.update(other for other in last_mode_of if other > original)

    earlier = [original for original in last_mode_of if original < original_of[in_force.version]]
    safe = [original for original in earlier if original not in rolled_away]
    if in_force.mode == "live":
        safe = [original for original in safe if last_mode_of[original] == "live"]
    if not safe:
        cause = f"Version {in_force.version} is in force, and any before it was rolled away from or ended silent."
        raise InputError("version", f"There is no earlier version to restore. {cause} Name a `version` to restore it.")
    return version_numbered(max(safe), history)


def version_numbered(number: int, history: Sequence[Row]) -> Row:
    """Find the version with this `number` in a `history` that comes newest first, or raise `InputError`."""
    for version in history:
        if version.version == number:
            return version
    raise InputError("version", f"There is no such earlier version. The newest is {history[0].version}.")
