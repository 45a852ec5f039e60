"""The CDS clients in the settings: whose tokens are trusted, and from which FHIR servers their charts may be read."""

from dataclasses import dataclass, field

import httpx
import orjson

from cardiorules.backend.settings import Settings
from cardiorules.errors import SettingsError, suggestion
from cardiorules.runtime.values import Json
from cardiorules_service.cds.addresses import configured_address
from cardiorules_service.cds.key_sets import PinnedKeys, RotatingKeys
from cardiorules_service.cds.outbound import new_transport

_TEXT_MEMBERS = ("tenant", "issuer", "token_tenant", "jwks_url", "key_name")
_MEMBERS = (*_TEXT_MEMBERS, "jwks", "fhir_servers")


@dataclass(frozen=True)
class TokenClient:
    """An EHR that signs its own tokens, and the tenant whose services it may call."""

    issuer: str
    tenant: str
    keys: PinnedKeys | RotatingKeys
    token_tenant: str | None
    """The `tenant` claim that this client's tokens must carry."""
    fhir_servers: tuple[httpx.URL, ...]


@dataclass
class Clients:
    """All configured clients."""

    with_tokens: list[TokenClient] = field(default_factory=list)
    fhir_servers_of_keys: dict[tuple[str, str], tuple[httpx.URL, ...]] = field(default_factory=dict)
    """From the tenant and the name of an API key to its FHIR servers. A key that replaces it can take its name."""


def read_clients(settings: Settings) -> Clients:
    """The clients in the file that the settings name.

    Raises:
        SettingsError: The file cannot be used, or the service has no public URL.
    """
    clients = Clients()
    if settings.cds_clients is None:
        return clients
    if settings.public_url is None:
        raise SettingsError(
            "CARDIORULES_CDS_CLIENTS needs CARDIORULES_PUBLIC_URL, which tokens name as their audience."
        )
    try:
        listed = orjson.loads(settings.cds_clients.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError(f"CARDIORULES_CDS_CLIENTS must name a JSON file in UTF-8: {error}") from None
    if not isinstance(listed, list) or not all(isinstance(entry, dict) for entry in listed):
        raise SettingsError("CARDIORULES_CDS_CLIENTS must name a file with a list of objects, one for each client.")
    for number, entry in enumerate(listed, start=1):
        try:
            _add_client(clients, entry, settings.fetch_seconds)
        except ValueError as error:
            raise SettingsError(f"CARDIORULES_CDS_CLIENTS, client {number}: {error}") from None
    # Loading the certificates would take a good part of the first call's deadline.
    new_transport()
    return clients


def _add_client(clients: Clients, entry: Json, fetch_seconds: float) -> None:
    entry = {name: value for name, value in entry.items() if value is not None}
    _check_members(entry)
    fhir_servers = _fhir_servers(entry.get("fhir_servers", []))
    if "key_name" in entry:
        key = (entry["tenant"], entry["key_name"])
        clients.fhir_servers_of_keys[key] = clients.fhir_servers_of_keys.get(key, ()) + fhir_servers
    else:
        keys = _keys(entry, fetch_seconds)
        client = TokenClient(entry["issuer"], entry["tenant"], keys, entry.get("token_tenant"), fhir_servers)
        clients.with_tokens.append(client)


def _check_members(entry: Json) -> None:
    for name, value in entry.items():
        if name not in _MEMBERS:
            raise ValueError(f"`{name}` is unknown. {suggestion(name, _MEMBERS)}")
        if name in _TEXT_MEMBERS and not isinstance(value, str):
            raise ValueError(f"`{name}` must be text")
    if "tenant" not in entry:
        raise ValueError("give its `tenant`")
    if ("issuer" in entry) == ("key_name" in entry):
        raise ValueError("give either the `issuer` of its tokens or the `key_name` of its API key")
    if "key_name" in entry and entry.keys() != {"tenant", "key_name", "fhir_servers"}:
        raise ValueError("a client with a `key_name` has a `tenant` and `fhir_servers`, and nothing else")


def _fhir_servers(listed: object) -> tuple[httpx.URL, ...]:
    if not isinstance(listed, list):
        raise ValueError("`fhir_servers` must be a list of base URLs")
    bases = [configured_address(text) for text in listed]
    if any(base.query for base in bases):
        raise ValueError("a FHIR server's base URL has no query")
    # With a slash at its end, a relative reference is joined to the whole base.
    return tuple(httpx.URL(str(base).rstrip("/?#") + "/") for base in bases)


def _keys(entry: Json, fetch_seconds: float) -> PinnedKeys | RotatingKeys:
    if ("jwks" in entry) == ("jwks_url" in entry):
        raise ValueError("give either its keys as `jwks` or their address as `jwks_url`")
    if "jwks_url" in entry:
        return RotatingKeys(configured_address(entry["jwks_url"]), fetch_seconds)
    if not isinstance(entry["jwks"], dict) or not isinstance(entry["jwks"].get("keys"), list):
        raise ValueError('`jwks` must be {"keys": [...]}')
    return PinnedKeys(entry["jwks"])
