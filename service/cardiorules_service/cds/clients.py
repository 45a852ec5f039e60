"""The CDS clients whose tokens are trusted."""

from dataclasses import dataclass

import jwt
import orjson

from cardiorules.backend.settings import Settings
from cardiorules.errors import SettingsError
from cardiorules.runtime.values import Json


@dataclass(frozen=True)
class Client:
    """An EHR that signs its own tokens, and the tenant whose services it may call."""

    issuer: str
    tenant: str
    keys: dict[str, jwt.PyJWK]
    """Its public keys, by their `kid`."""
    token_tenant: str | None = None
    """The `tenant` claim that this client's tokens must carry."""


def trusted_clients(settings: Settings) -> list[Client]:
    """The clients in the file that the settings name.

    Raises:
        SettingsError: The file cannot be used, or the service has no public URL.
    """
    if settings.cds_clients is None:
        return []
    if settings.public_url is None:
        raise SettingsError(
            "CARDIORULES_CDS_CLIENTS needs CARDIORULES_PUBLIC_URL, which tokens name as their audience."
        )
    try:
        return [_client(entry) for entry in orjson.loads(settings.cds_clients.read_bytes())]
    except (OSError, ValueError, KeyError, TypeError, AttributeError, jwt.PyJWTError) as error:
        shape = 'a list of {"issuer", "tenant", "jwks": {"keys": [...]}}'
        raise SettingsError(f"CARDIORULES_CDS_CLIENTS must name a JSON file with {shape}: {error!r}") from None


def _client(entry: Json) -> Client:
    keys = entry.pop("jwks")["keys"]
    # Only a private key has `d`.
    if any(key["kty"] not in ("EC", "RSA") or "d" in key for key in keys):
        raise ValueError("only public EC and RSA keys belong here")
    return Client(keys={key["kid"]: jwt.PyJWK(key) for key in keys}, **entry)
