"""How PostgreSQL is reached: with verified TLS, through a pooler, and across a failover."""

import ipaddress
import os
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import OperationalError

# With these, a server that has vanished is noticed in about ten seconds, even in the middle of a statement.
_TIMEOUTS = {"connect_timeout": 3, "tcp_user_timeout": 10_000, "keepalives_idle": 5, "keepalives_interval": 2}
# A frozen process must not hold its row locks for ever. The limit is set for each transaction, since behind a pooler
# the session belongs to other clients too.
_FIRST_STATEMENT = (
    "SELECT current_setting('transaction_read_only'), set_config('idle_in_transaction_session_timeout', '10s', true)"
)
_READ_ONLY = "25006"
_IDLE_TOO_LONG = "25P03"


def connection_options(address: URL, environ: Mapping[str, str] = os.environ) -> dict[str, Any]:
    """Return psycopg's options for `address`, leaving out those that it or libpq's variables in `environ` give."""
    _, given = address.get_dialect()().create_connect_args(address)

    def chosen(option: str, variable: str) -> str:
        return str(given.get(option) or environ.get(variable, ""))

    # A pooler in transaction mode may give each transaction another session, which lacks the prepared statements.
    options: dict[str, Any] = {"prepare_threshold": None, **_TIMEOUTS}
    if "PGCONNECT_TIMEOUT" in environ:
        del options["connect_timeout"]
    hosts = (chosen("host", "PGHOST") or chosen("hostaddr", "PGHOSTADDR")).split(",")
    if len(hosts) > 1 and not chosen("target_session_attrs", "PGTARGETSESSIONATTRS"):
        options["target_session_attrs"] = "read-write"

    # Our options would override those of a service file.
    if not chosen("service", "PGSERVICE"):
        mode = chosen("sslmode", "PGSSLMODE")
        authorities = chosen("sslrootcert", "PGSSLROOTCERT")
        if not mode and (authorities or not all(_is_nearby(host) for host in hosts)):
            mode = "verify-full"
            options["sslmode"] = mode
        has_own_authorities = os.access(os.path.expanduser("~/.postgresql/root.crt"), os.R_OK)  # noqa: PTH111
        if mode == "verify-full" and not authorities and not has_own_authorities:
            # The OpenSSL inside psycopg's wheel may not know where this system keeps its authorities.
            options["sslrootcert"] = ssl.get_default_verify_paths().cafile or "system"
    return {name: value for name, value in options.items() if name not in given}


def _is_nearby(host: str) -> bool:
    """Whether `host` is a socket, loopback, or a name without a dot, such as a container's."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return Path(host).is_absolute() or "." not in host


def guard(engine: Engine) -> None:
    """Make the engine limit its idle transactions, and get over a time in which the database is read-only."""
    event.listen(engine, "begin", _begin)
    event.listen(engine, "handle_error", _as_outage, retval=True)


def _begin(connection: Connection) -> None:
    is_read_only = connection.exec_driver_sql(_FIRST_STATEMENT).scalar() == "on"
    if is_read_only:
        # Such a session may stay read-only when the database no longer is, so it serves this once.
        connection.connection.invalidate(soft=True)


def _as_outage(context: ExceptionContext) -> OperationalError | None:
    """Turn the errors that pass with time, but that psycopg calls internal, into the kind that is tried again."""
    error = context.original_exception
    if getattr(error, "sqlstate", None) in (_READ_ONLY, _IDLE_TOO_LONG):
        return OperationalError(context.statement, None, error)
    return None
