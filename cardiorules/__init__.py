"""Mine, test and serve rules about cardiac patients."""

from typing import TYPE_CHECKING, Any

from cardiorules.errors import BudgetError, InputError

if TYPE_CHECKING:
    from cardiorules.pipeline import mine

__all__ = ["BudgetError", "InputError", "mine"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # The engine takes a second to import, which the command line and the API should not pay.
    if name == "mine":
        from cardiorules.pipeline import mine

        return mine
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
