"""Mine, test and serve rules about cardiac patients."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cardiorules.errors import BudgetError, InputError

if TYPE_CHECKING:
    from cardiorules.client import Client
    from cardiorules.pipeline import mine
    from cardiorules.predict.comparison.run import compare

__all__ = ["BudgetError", "Client", "InputError", "compare", "mine"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # The engine takes a second to import, which the command line and the API should not pay.
    if module := {"mine": "pipeline", "compare": "predict.comparison.run", "Client": "client"}.get(name):
        return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
