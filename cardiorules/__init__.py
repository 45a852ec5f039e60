"""Mine, test and serve rules about cardiac patients."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cardiorules.errors import BudgetError, InputError

if TYPE_CHECKING:
    from cardiorules.client import Client
    from cardiorules.pipeline import mine
    from cardiorules.predict.comparison.run import compare
    from cardiorules.results.ruleset import RuleSet

__all__ = ["BudgetError", "Client", "InputError", "RuleSet", "compare", "mine"]
__version__ = "0.1.0"

# The engine takes a second to import, which the command line and the API should not pay.
_IMPORTED_ON_USE = {
    "Client": "cardiorules.client",
    "RuleSet": "cardiorules.results.ruleset",
    "compare": "cardiorules.predict.comparison.run",
    "mine": "cardiorules.pipeline",
}


def __getattr__(name: str) -> Any:
    if name not in _IMPORTED_ON_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_IMPORTED_ON_USE[name]), name)
