"""The signed tokens with which CDS clients identify themselves. Keys come from the settings, never from a token."""

import hashlib
import logging

import jwt
import orjson

from cardiorules.backend import counters
from cardiorules.backend.store import Store
from cardiorules_service.cds.clients import trusted_clients
from cardiorules_service.context import Caller

_ALGORITHMS = [f"{family}{bits}" for family in ("ES", "RS", "PS") for bits in (256, 384, 512)]
_CLOCK_SLACK = 5

log = logging.getLogger(__name__)


class TokenChecker:
    def __init__(self, store: Store) -> None:
        self._store, self._clients = store, trusted_clients(store.settings)

    def caller(self, token: str, path: str) -> Caller | None:
        """The caller is never told why a token failed; the log is."""
        try:
            return self._check(token, f"{self._store.settings.public_url}{path}")
        except (
            jwt.PyJWTError,
            LookupError,
            TypeError,
            ValueError,
            RecursionError,
            OverflowError,
            StopIteration,
        ) as error:
            log.info("token refused", extra={"fields": {"reason": type(error).__name__}})
            return None

    def _check(self, token: str, audience: str) -> Caller:
        unverified = jwt.decode_complete(token, options={"verify_signature": False})
        claimed = unverified["payload"]
        client = next(
            c for c in self._clients if c.issuer == claimed["iss"] and c.token_tenant in (None, claimed.get("tenant"))
        )
        claims = jwt.decode(
            token,
            client.keys[unverified["header"]["kid"]].key,
            _ALGORITHMS,
            {"require": ["iss", "aud", "exp", "iat", "jti"]},
            audience=audience,
            issuer=client.issuer,
            leeway=_CLOCK_SLACK,
        )
        name = "token:" + hashlib.sha256(orjson.dumps([client.issuer, claims["jti"]])).hexdigest()
        with self._store.database.begin() as connection:
            # Kept a little past its expiry, in case the database's clock runs ahead.
            if counters.add(connection, name, expires_at=float(claims["exp"]) + 300) > 1:
                raise jwt.exceptions.InvalidJTIError
        return Caller(client.tenant, "ehr", f"issuer:{client.issuer}", client.issuer)
