"""Who is calling, whether they may, and whether they call too often."""

import threading
import time
from collections.abc import Sequence

from flask import Request

from cardiorules.backend import counters, keys
from cardiorules.backend.store import Store
from cardiorules_service.cds.tokens import TokenChecker
from cardiorules_service.context import Caller
from cardiorules_service.problems import ProblemError

_TRUST_SECONDS = 1.0
"""How long a key is trusted without asking the database, and so how long a revocation takes on other processes."""


class Gate:
    def __init__(self, store: Store) -> None:
        self._store, self._tokens = store, TokenChecker(store)
        self._known: dict[str, tuple[Caller, float]] = {}
        self._allowance: dict[str, tuple[int, int]] = {}
        self._lock = threading.Lock()

    def identify(self, request: Request) -> Caller:
        scheme, _, secret = request.environ.get("HTTP_AUTHORIZATION", "").partition(" ")
        caller = self._caller(secret.strip(), request) if scheme.lower() == "bearer" else None
        if caller is None:
            detail = "Send a valid key or token as `Authorization: Bearer ...`."
            raise ProblemError(401, "unauthorized", detail, headers={"WWW-Authenticate": "Bearer"})
        return caller

    def admit(self, caller: Caller, scopes: Sequence[str]) -> None:
        if caller.scope not in scopes:
            raise ProblemError(403, "forbidden", f"This call needs a key with the scope {' or '.join(scopes)}.")
        self._spend(caller.tenant)

    def forget_keys(self) -> None:
        self._known.clear()

    def _caller(self, secret: str, request: Request) -> Caller | None:
        caller, until = self._known.get(secret, (None, 0.0))
        if time.time() < until:
            return caller
        if secret.startswith("ey") and secret.count(".") == 2:
            return self._tokens.caller(secret, request.path)
        key = keys.find_valid(self._store, secret)
        if key is None:
            self._known.pop(secret, None)
            return None
        caller = Caller(key.tenant, key.scope, f"key:{key.id}", key.name)
        self._known[secret] = caller, min(time.time() + _TRUST_SECONDS, key.expires_at or float("inf"))
        return caller

    def _spend(self, tenant: str) -> None:
        """Each process draws requests from the tenant's shared count in small batches, to spare a write a request."""
        limit, (minute, second) = self._store.settings.requests_per_minute, divmod(int(time.time()), 60)
        with self._lock:
            drawn_in, left = self._allowance.get(tenant, (0, 0))
            if drawn_in != minute or left == 0:
                batch = max(1, limit // 200)
                with self._store.database.begin() as connection:
                    drawn = counters.add(connection, f"requests:{tenant}:{minute}", batch, 60 * (minute + 2))
                left = min(batch, limit - drawn + batch) or -1
            self._allowance[tenant] = minute, left - 1
        if left < 0:
            detail = f"The limit is {limit} requests a minute."
            raise ProblemError(429, "rate-limited", detail, headers={"Retry-After": str(60 - second)})
