"""How things stand with the values in a rule set that few patients have. `erasure.py` does the work.

A rule set keeps a rare value only where a rule, a tree or the job names it, and lists those in a file.
"""

from sqlalchemy import select

from cardiorules.backend.schema import rulesets
from cardiorules.backend.store import Store

LIST_FILE = "rare-values.json"

UNSORTED = "unsorted"
"""It was stored by version 0.1.0, with every value of its columns."""
NONE = "none"
NAMED = "named"
"""It names some rare values, and its datasets exist."""
DUE = "due"
"""One of its datasets is deleted, and the values are still to be erased."""
ERASED = "erased"


def any_ruleset_is(store: Store, state: str) -> bool:
    """Whether some rule set of the store is in this `state`. Only then need the engine be imported to work on it."""
    with store.database.connect() as connection:
        return connection.scalar(select(rulesets.c.id).filter_by(rare_values=state).limit(1)) is not None
