"""The addresses of the database and the broker, as people write them.

A password may hold any character. No message here quotes a part of an address, since that could be the password.
"""

import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, urlencode

_HOST_AND_PORT = r"(?:\[[0-9A-Za-z:.%]+\]|[\w.%-]*)(?::\d{0,5})?"
# The credentials end at the first @ after which the rest is well formed.
_AFTER_SCHEME = re.compile(
    rf"(?:(?P<credentials>.*?)@)??"
    rf"(?P<servers>{_HOST_AND_PORT}(?:,{_HOST_AND_PORT})*)"
    r"(?P<path>/[^?@]*)?"
    r"(?:\?(?P<query>\w+=.*)?)?"
)
_MALFORMED = "must look like {scheme}://user:password@host:port/{path}?option=value"
_HIGHEST_PORT = 65535


class _Address(NamedTuple):
    """The parts of an address. The credentials are escaped and end in @, unless there are none."""

    credentials: str
    servers: list[tuple[str, str]]
    """The host and the port of each. Either may be empty."""
    path: str
    query: str


def database_url(text: str) -> str:
    """Rewrite the address in `text` as SQLAlchemy reads it, or raise a ValueError that says what it must be."""
    scheme, _, rest = text.partition("://")
    if scheme == "sqlite":
        return _sqlite_url(scheme, rest)
    if scheme not in ("postgresql", "postgres", "postgresql+psycopg"):
        raise ValueError("must start with postgresql:// or sqlite://")
    address = _split(rest, _MALFORMED.format(scheme="postgresql", path="database"))
    options = parse_qsl(address.query)
    # Hosts go among the options, which is the only place where SQLAlchemy takes several, or a socket's folder.
    if len(address.servers) > 1 or "%" in address.servers[0][0]:
        hosts = ",".join(host.strip("[]") for host, _ in address.servers)
        ports = ",".join(port for _, port in address.servers)
        options += parse_qsl(f"host={hosts}&port={ports}")
        server = ""
    else:
        server = _join(*address.servers[0])
    query = f"?{urlencode(options)}" if options else ""
    return f"postgresql://{address.credentials}{server}{address.path}{query}"


def broker_url(text: str) -> str:
    """Rewrite the address in `text` as Celery reads it, or raise a ValueError that says what it must be."""
    scheme, _, rest = text.partition("://")
    if scheme == "sqla+sqlite":
        return _sqlite_url(scheme, rest)
    # Celery tries each of several addresses in turn.
    return ";".join(_redis_url(one) for one in re.split(r";(?=rediss?://)", text))


def embedded_url(scheme: str, file: Path) -> str:
    """Return the address, with this `scheme`, of the SQLite `file`, whatever characters its path has."""
    return f"{scheme}:///{quote(str(file))}"


def _sqlite_url(scheme: str, rest: str) -> str:
    if not rest.startswith("/") or rest in ("/", "/:memory:"):
        raise ValueError(f"must name a file, as in {scheme}:////folder/file.sqlite")
    return f"{scheme}://{rest.replace(';', '%3B')}"


def _redis_url(text: str) -> str:
    scheme, _, rest = text.partition("://")
    if scheme not in ("redis", "rediss"):
        raise ValueError("must start with redis:// or rediss:// or sqla+sqlite://")
    complaint = _MALFORMED.format(scheme=scheme, path="0")
    address = _split(rest, complaint)
    if len(address.servers) > 1:
        raise ValueError("must name one server. Redis in cluster mode cannot be used")
    if not re.fullmatch(r"/?\d*", address.path):
        raise ValueError(complaint)
    query = f"?{address.query.replace(';', '%3B')}" if address.query else ""
    return f"{scheme}://{address.credentials}{_join(*address.servers[0])}{address.path}{query}"


def _split(after_scheme: str, complaint: str) -> _Address:
    match = _AFTER_SCHEME.fullmatch(after_scheme)
    if match is None:
        raise ValueError(complaint)
    servers = []
    for server in match["servers"].split(","):
        has_port = ":" in server and not server.endswith("]")
        host, _, port = server.rpartition(":") if has_port else (server, "", "")
        if port and int(port) > _HIGHEST_PORT:
            raise ValueError(complaint)
        servers.append((host, port))
    return _Address(_escaped(match["credentials"]), servers, match["path"] or "", match["query"] or "")


def _escaped(credentials: str | None) -> str:
    if not credentials:
        return ""
    user, colon, password = credentials.partition(":")
    # What is escaped already stays as it is.
    return f"{quote(user, safe='%')}{colon}{quote(password, safe='%')}@"


def _join(host: str, port: str) -> str:
    return f"{host}:{port}" if port else host
