"""The CDS clients whose tokens are trusted."""

from dataclasses import dataclass

import jwt
import orjson

from cardiorules.backend.settings import Settings
from cardiorules.errors import SettingsError


@dataclass(frozen=True)
class Client:
    issuer: str
    tenant: str
    keys: dict[str, jwt.PyJWK]
    token_tenant: str | None = None
    """The `tenant` claim that this client's tokens must carry."""


def trusted_clients(settings: Settings) -> list[Client]:
    if settings.cds_clients is None:
        return []
    if settings.public_url is None:
        raise SettingsError(
            "CARDIORULES_CDS_CLIENTS needs CARDIORULES_PUBLIC_URL, which tokens name as their audience."
        )
    try:
        clients = []
        for entry in orjson.loads(settings.cds_clients.read_bytes()):
            keys = entry.pop("jwks")["keys"]
            if any(key["kty"] not in ("EC", "RSA") or "d" in key for key in keys):
                raise ValueError("only public EC and RSA keys belong here")
            clients.append(Client(keys={key["kid"]: jwt.PyJWK(key) for key in keys}, **entry))
    except (OSError, ValueError, KeyError, TypeError, AttributeError, jwt.PyJWTError) as error:
        shape = 'a list of {"issuer", "tenant", "jwks": {"keys": [...]}}'
        raise SettingsError(f"CARDIORULES_CDS_CLIENTS must name a JSON file with {shape}: {error!r}") from None
    return clients
