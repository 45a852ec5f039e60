"""A mapping that the table does not settle, and how a message spells out the option that would."""

import json
import shlex

from cardiorules.errors import InputError
from cardiorules.runtime.values import Json


class UnsettledError(InputError):
    """A column may hold a concept, but only the caller can say how.

    Args:
        concept: The concept's name.
        doubt: What is unclear, and what there is to go by.
        offer: The entry of `concepts` that would settle it. What the caller must choose stands in angle brackets.
    """

    def __init__(self, concept: str, doubt: str, offer: Json) -> None:
        super().__init__(f"concepts.{concept}", f"{doubt} {how_to_send({concept: offer})}")
        self.doubt = doubt
        self.offer = offer

    def __reduce__(self) -> tuple[type[InputError], tuple[str, str]]:
        return InputError, (self.field, self.message)


def how_to_send(concepts: Json) -> str:
    """A sentence with a job's `concepts`, as a request has them and as the command takes them."""
    in_request = json.dumps(concepts, ensure_ascii=False)
    compact = json.dumps(concepts, ensure_ascii=False, separators=(",", ":"))
    in_command = shlex.quote(f"concepts={compact}")
    return f'Send "concepts": {in_request} with the job, or give `cardiorules mine` --set {in_command}'
