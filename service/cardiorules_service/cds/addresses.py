"""The addresses that the service may call: checking a configured one, and whether a link stays under it."""

from urllib.parse import unquote

import httpx

_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
_DEFAULT_PORTS = {"http": 80, "https": 443}
_SEPARATORS = frozenset("/\\%")


def configured_address(text: str) -> httpx.URL:
    """Read an address from the settings.

    Raises:
        ValueError: It is not an address to which a token may be sent, or from which keys may be taken.
    """
    address = parsed(text)
    if address is None or not address.host or address.userinfo or address.fragment or _segments(address) is None:
        raise ValueError("an address must be a plain URL, without a user, a password or a fragment")
    is_local = address.scheme == "http" and address.host in _LOOPBACK_HOSTS
    if address.scheme != "https" and not is_local:
        raise ValueError("an address must start with https://, unless its host is localhost")
    return address


def parsed(link: object, found_at: httpx.URL | None = None) -> httpx.URL | None:
    """The address that a link means, or None if it is none. A relative link starts from `found_at`."""
    if not isinstance(link, str):
        return None
    try:
        address = found_at.join(link) if found_at else httpx.URL(link)
        # A host is decoded only when it is asked for, which fails for a malformed one.
        _ = address.host
    except (httpx.InvalidURL, ValueError):
        return None
    return address


def path_under(base: httpx.URL, address: httpx.URL) -> list[str] | None:
    """The segments that an address adds to the path of a base, or None if it does not lie under that base."""
    if address.userinfo or _origin(address) != _origin(base):
        return None
    base_segments = _segments(base)
    segments = _segments(address)
    if base_segments is None or segments is None or segments[: len(base_segments)] != base_segments:
        return None
    return segments[len(base_segments) :]


def is_same(configured: httpx.URL, named: object) -> bool:
    """Whether what a caller has named is the configured address, in any spelling."""
    address = parsed(named)
    return address is not None and path_under(configured, address) == [] and address.query == configured.query


def _origin(address: httpx.URL) -> tuple[str, bytes, int | None]:
    port = _DEFAULT_PORTS.get(address.scheme) if address.port is None else address.port
    return address.scheme, address.raw_host, port


def _segments(address: httpx.URL) -> list[str] | None:
    """The decoded segments of an address's path, or None if servers might disagree about where it leads."""
    path = address.raw_path.partition(b"?")[0].decode("ascii").removesuffix("/")
    segments = [unquote(segment) for segment in path.split("/")[1:]]
    return segments if all(_is_plain(segment) for segment in segments) else None


def _is_plain(segment: str) -> bool:
    # Some servers decode twice, take a backslash for a slash, or read `..;x` as `..`.
    name = segment.partition(";")[0].strip(". ")
    return bool(name) and segment.isascii() and segment.isprintable() and _SEPARATORS.isdisjoint(segment)
