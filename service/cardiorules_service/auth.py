"""The checks on a caller: who is calling, whether they may, and whether they call too often."""

import logging
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from flask import Request
from sqlalchemy.exc import DBAPIError

from cardiorules.backend import counters, keys
from cardiorules.backend.store import Store
from cardiorules_service.cds.clients import read_clients
from cardiorules_service.cds.tokens import TokenChecker
from cardiorules_service.context import Caller
from cardiorules_service.problems import ProblemError

_TRUST_SECONDS = 1.0
"""How long a key is trusted without asking the database, and so how long a revocation takes on other processes."""

_BATCHES_A_MINUTE = 200

log = logging.getLogger(__name__)


class _TrustedKey(NamedTuple):
    """A key that the database has lately said is valid."""

    caller: Caller
    until: float


@dataclass
class _Allowance:
    """The requests that this process has drawn from a tenant's limit for one minute."""

    minute: int
    drawn: int = 0
    left: int = 0
    limit_reached: bool = False


class Gate:
    """The check that every request to a route with scopes must pass."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._clients = read_clients(store.settings)
        self._tokens = TokenChecker(store, self._clients.with_tokens)
        self._trusted_keys: dict[str, _TrustedKey] = {}
        self._allowances: dict[str, _Allowance] = {}
        self._allowance_lock = threading.Lock()

    def identify(self, request: Request) -> Caller:
        """Find out who sent the request, from its key or its token.

        Raises:
            ProblemError: It has neither, or one that is not valid (401).
        """
        scheme, _, secret = request.environ.get("HTTP_AUTHORIZATION", "").partition(" ")
        caller = self._caller(secret.strip(), request) if scheme.lower() == "bearer" else None
        if caller is None:
            detail = "Send a valid key or token as `Authorization: Bearer ...`."
            raise ProblemError(401, "unauthorized", detail, headers={"WWW-Authenticate": "Bearer"})
        return caller

    def admit(self, caller: Caller, scopes: Sequence[str]) -> None:
        """Let the caller use a route that is open to these scopes, and count the request.

        Raises:
            ProblemError: The caller has another scope (403), or its tenant has called too often (429).
        """
        if caller.scope not in scopes:
            raise ProblemError(403, "forbidden", f"This call needs a key with the scope {' or '.join(scopes)}.")
        minute, second = divmod(int(time.time()), 60)
        if not self._spend_request(caller.tenant, minute):
            detail = f"The limit is {self._store.settings.requests_per_minute} requests a minute."
            raise ProblemError(429, "rate-limited", detail, headers={"Retry-After": str(60 - second)})

    def forget_keys(self) -> None:
        """Look every key up again, so that a revocation takes effect at once in this process."""
        self._trusted_keys.clear()

    def _caller(self, secret: str, request: Request) -> Caller | None:
        trusted = self._trusted_keys.get(secret)
        if trusted and time.time() < trusted.until:
            return trusted.caller
        is_json_web_token = secret.startswith("ey") and secret.count(".") == 2
        if is_json_web_token:
            return self._tokens.caller(secret, request.path)
        key = keys.find_valid(self._store, secret)
        if key is None:
            self._trusted_keys.pop(secret, None)
            return None
        fhir_servers = self._clients.fhir_servers_of_keys.get((key.tenant, key.name), ())
        caller = Caller(key.tenant, key.scope, f"key:{key.id}", key.name, fhir_servers)
        until = time.time() + _TRUST_SECONDS
        if key.expires_at:
            until = min(until, key.expires_at)
        self._trusted_keys[secret] = _TrustedKey(caller, until)
        return caller

    def _spend_request(self, tenant: str, minute: int) -> bool:
        """Take one request from the tenant's limit for this minute. Return False if none is left."""
        with self._allowance_lock:
            allowance = self._allowances.get(tenant)
            if allowance is None or allowance.minute != minute:
                allowance = _Allowance(minute)
                self._allowances[tenant] = allowance
            if allowance.left == 0 and not allowance.limit_reached:
                allowance.left = self._draw_batch(tenant, allowance)
                allowance.limit_reached = allowance.left == 0
            if allowance.limit_reached:
                return False
            allowance.left -= 1
            return True

    def _draw_batch(self, tenant: str, allowance: _Allowance) -> int:
        """Draw requests from the count that all processes share, and return how many were granted.

        Drawing a batch at a time spares a write for each request.
        """
        minute = allowance.minute
        limit = self._store.settings.requests_per_minute
        batch = max(1, limit // _BATCHES_A_MINUTE)
        try:
            with self._store.database.begin() as connection:
                drawn = counters.add(connection, f"requests:{tenant}:{minute}", batch, expires_at=60 * (minute + 2))
        except DBAPIError:
            # A full or read-only database can still be read. Meanwhile each process keeps to the limit by itself.
            log.warning("requests not counted", exc_info=True)
            drawn = allowance.drawn + batch
        allowance.drawn += batch
        drawn_before = drawn - batch
        return max(0, min(batch, limit - drawn_before))
