"""A client's public keys: given in the settings, or read from the JWKS address that the settings give."""

import logging
import math
import threading
from contextlib import suppress
from time import monotonic

import httpx
import jwt

from cardiorules.clinical.fhir.elements import member
from cardiorules.runtime.values import Json
from cardiorules_service.cds.addresses import is_same
from cardiorules_service.cds.outbound import TOO_SLOW, FetchError, Visit
from cardiorules_service.cds.waiting import WaitingRoom

FRESH_SECONDS = 300
"""How long fetched keys are used before they are fetched again, and so how long a withdrawn key still works."""
OUTAGE_SECONDS = 3600
"""The age up to which fetched keys are used while their address does not answer."""
FLOOR_SECONDS = 10
"""The least time between two fetches for the same reason. Anyone can send a token with an unknown `kid`."""

_MOST_BYTES = 2**20
_WAITING_ROOM = WaitingRoom(places=4, places_a_server=4)

log = logging.getLogger(__name__)


class ForeignJkuError(jwt.InvalidTokenError):
    """A token that names another address for its keys than the configured one. Its name is the reason in the log."""


def public_key(jwk: Json) -> jwt.PyJWK:
    """Read a JSON Web Key. Raises `ValueError` unless it is a public EC or RSA key with a `kid`."""
    # Only a private key has `d`.
    if member(jwk, "kty") not in ("EC", "RSA") or "d" in jwk or not isinstance(jwk.get("kid"), str):
        raise ValueError("only public EC and RSA keys with a `kid` belong in `jwks`")
    try:
        return jwt.PyJWK(jwk)
    except (jwt.PyJWTError, TypeError, LookupError):
        raise ValueError("a key in `jwks` is malformed") from None


class PinnedKeys:
    """The keys of a JWK Set in the settings."""

    def __init__(self, jwks: Json) -> None:
        keys = [public_key(jwk) for jwk in jwks["keys"]]
        self._keys = {key.key_id: key for key in keys}

    def key_for(self, header: Json) -> jwt.PyJWK:
        """The key that a token's header names, or a `KeyError`. Its `jku` cannot add a key, and is ignored."""
        return self._keys[header["kid"]]


class RotatingKeys:
    """The keys at a configured address, fetched when they are first needed and kept for a while.

    Args:
        address: The address of the JWK Set.
        seconds: The deadline of one fetch.
    """

    def __init__(self, address: httpx.URL, seconds: float) -> None:
        self._address = address
        self._seconds = seconds
        self._keys: dict[str, jwt.PyJWK] = {}
        self._fetched_at = -math.inf
        self._tried_at = {"age": -math.inf, "unknown key": -math.inf}
        self._lock = threading.Lock()

    def key_for(self, header: Json) -> jwt.PyJWK:
        """The key that a token's header names.

        Raises:
            KeyError: There is no such key.
            ForeignJkuError: The header's `jku` is not the configured address.
        """
        if "jku" in header and not is_same(self._address, header["jku"]):
            raise ForeignJkuError
        key_id = header["kid"]
        if key_id not in self._usable_keys():
            with suppress(FetchError), _WAITING_ROOM.place(self._address):
                self._refresh_for(key_id, patience=self._seconds)
        elif self._age() > FRESH_SECONDS:
            # One thread fetches, and the others go on with the keys at hand.
            self._refresh_for(key_id, patience=0)
        return self._usable_keys()[key_id]

    def _age(self) -> float:
        return monotonic() - self._fetched_at

    def _usable_keys(self) -> dict[str, jwt.PyJWK]:
        return self._keys if self._age() <= OUTAGE_SECONDS else {}

    def _refresh_for(self, key_id: str, patience: float) -> None:
        """Fetch the keys if that is due, after waiting up to `patience` seconds for another thread's fetch."""
        if not self._lock.acquire(timeout=patience):
            return
        try:
            is_fresh = self._age() <= FRESH_SECONDS
            if is_fresh and key_id in self._keys:
                return
            cause = "unknown key" if is_fresh else "age"
            if monotonic() - self._tried_at[cause] >= FLOOR_SECONDS:
                self._fetch()
                self._tried_at[cause] = monotonic()
        finally:
            self._lock.release()

    def _fetch(self) -> None:
        visit = Visit(self._address, {"Accept": "application/json"}, self._seconds, _MOST_BYTES)
        failure: str | None = TOO_SLOW

        async def read_keys() -> None:
            nonlocal failure
            try:
                self._keys = _signing_keys(await visit.get(self._address))
                self._fetched_at = monotonic()
                failure = None
            except FetchError as error:
                failure = error.reason

        visit.run([read_keys()])
        if failure:
            log.warning("keys not fetched", extra={"fields": {"host": self._address.host, "reason": failure}})


def _signing_keys(jwks: Json) -> dict[str, jwt.PyJWK]:
    """The keys of a fetched JWK Set that can verify a token, by `kid`. A set may hold keys for other uses too."""
    if not isinstance(jwks.get("keys"), list):
        raise FetchError("the answer is not a JWK Set")
    keys = {}
    for jwk in jwks["keys"]:
        if member(jwk, "use") in (None, "sig"):
            with suppress(ValueError):
                key = public_key(jwk)
                keys[jwk["kid"]] = key
    return keys
