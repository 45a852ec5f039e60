"""Serving under a path prefix, such as https://hospital.example/cardiorules/v1/jobs."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote, urlsplit

from flask import Flask

# Only a plain path is believed, since it is put into links: `//host` would lead a client's key elsewhere.
_PLAIN_PATH = re.compile(r"(/[\w~-][\w.~-]*)+", re.ASCII)


class Prefixed:
    """WSGI middleware that tells an `app` its prefix: that of X-Forwarded-Prefix, or else the path of `public_url`.

    The proxy in front may take the prefix off or leave it on, and probes may call without it.
    """

    def __init__(self, app: Flask, public_url: str | None) -> None:
        self._inner = app.wsgi_app
        self._public_prefix = unquote(urlsplit(public_url or "").path)
        self._roots = {_first_segment(rule.rule) for rule in app.url_map.iter_rules()}

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        """Answer the request in `environ`, through `start_response`."""
        forwarded = environ.get("HTTP_X_FORWARDED_PREFIX", "").rstrip("/")
        prefix = forwarded if _PLAIN_PATH.fullmatch(forwarded) else self._public_prefix
        if prefix and not environ.get("SCRIPT_NAME"):
            environ["SCRIPT_NAME"] = prefix
            rest = environ["PATH_INFO"].removeprefix(prefix)
            # A prefix such as /fhir is also how some of our own paths begin.
            if rest.startswith("/") and _first_segment(rest) in self._roots:
                environ["PATH_INFO"] = rest
        return self._inner(environ, start_response)


def _first_segment(path: str) -> str:
    return path.split("/")[1]
