"""The signed tokens with which CDS clients identify themselves. Keys come from the settings, never from a token."""

import hashlib
import logging
import time
from collections.abc import Sequence

import jwt
import orjson

from cardiorules.backend import counters
from cardiorules.backend.store import Store
from cardiorules.runtime.values import Json
from cardiorules_service.cds.clients import TokenClient
from cardiorules_service.context import Caller

_ALGORITHMS = [f"{family}{bits}" for family in ("ES", "RS", "PS") for bits in (256, 384, 512)]
_EARLY_SECONDS = 60
"""How far ahead a client's clock may run. A token is used the moment it is issued, so any lead shows."""
_LATE_SECONDS = 5
_LONGEST_LIFE_SECONDS = 3600
"""A token serves one call. One that lives longer is a standing credential for whoever finds it unused."""
_REMEMBERED_SECONDS = 300
"""How long past its expiry a used token is remembered, in case the database's clock runs ahead."""
_REFUSALS = (jwt.PyJWTError, LookupError, TypeError, ValueError, RecursionError, OverflowError, StopIteration)
"""All that checking a malformed or untrusted token may raise."""

log = logging.getLogger(__name__)


class LifeTooLongError(jwt.InvalidTokenError):
    """A token that is valid for too long. Its name is the reason in the log."""


class TokenChecker:
    """Checks tokens against the trusted `clients`, and accepts each only once, which it records in the `store`."""

    def __init__(self, store: Store, clients: Sequence[TokenClient]) -> None:
        self._store = store
        self._clients = clients

    def caller(self, token: str, path: str) -> Caller | None:
        """The caller that a token identifies, or None. Only the log is told why a token failed.

        Args:
            token: The bearer token.
            path: The path of the request, whose public URL the token must name as its audience.
        """
        try:
            return self._check(token, audience=f"{self._store.settings.public_url}{path}")
        except _REFUSALS as error:
            log.info("token refused", extra={"fields": {"reason": type(error).__name__}})
            return None

    def _check(self, token: str, audience: str) -> Caller:
        unverified = jwt.decode_complete(token, options={"verify_signature": False})
        client = self._claimed_client(unverified["payload"])
        key = client.keys.key_for(unverified["header"]).key
        claims = jwt.decode(
            token,
            key,
            algorithms=_ALGORITHMS,
            options={"require": ["iss", "aud", "exp", "iat", "jti"]},
            audience=audience,
            issuer=client.issuer,
            leeway=_EARLY_SECONDS,
        )
        _check_life(claims)
        self._refuse_replay(client, claims)
        return Caller(client.tenant, "ehr", f"issuer:{client.issuer}", client.issuer, client.fhir_servers)

    def _claimed_client(self, claims: Json) -> TokenClient:
        """The client that a token says it is from. Raises `StopIteration` if no such client is trusted."""
        of_issuer = (client for client in self._clients if client.issuer == claims["iss"])
        return next(client for client in of_issuer if client.token_tenant in (None, claims.get("tenant")))

    def _refuse_replay(self, client: TokenClient, claims: Json) -> None:
        name = "token:" + hashlib.sha256(orjson.dumps([client.issuer, claims["jti"]])).hexdigest()

        def count_use() -> int:
            with self._store.database.begin() as connection:
                return counters.add(connection, name, expires_at=float(claims["exp"]) + _REMEMBERED_SECONDS)

        if self._store.room_for_calls.spend_on(count_use) > 1:
            raise jwt.exceptions.InvalidJTIError


def _check_life(claims: Json) -> None:
    expires_at = float(claims["exp"])
    # PyJWT has one leeway for both ends of a token's life.
    if expires_at + _LATE_SECONDS <= time.time():
        raise jwt.ExpiredSignatureError
    if expires_at - float(claims["iat"]) > _LONGEST_LIFE_SECONDS + _EARLY_SECONDS:
        raise LifeTooLongError
