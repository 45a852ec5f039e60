"""The settings, each from a variable named CARDIORULES_ and its name in capitals."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from platformdirs import user_data_path

from cardiorules.errors import SettingsError

PREFIX = "CARDIORULES_"


def _setting(default: Any, parse: Callable[[str], Any], meaning: str) -> Any:
    return field(default=default, repr=False, metadata={"parse": parse, "meaning": meaning})


def _at_least(least: float, kind: Callable[[str], float] = int) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            if least <= kind(text) < 1e12:
                return kind(text)
        except ValueError:
            pass
        raise ValueError(f"must be a {'whole ' * (kind is int)}number of at least {least}")

    return parse


def _url(*schemes: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if urlsplit(text).scheme not in schemes:
            raise ValueError(f"must start with {' or '.join(f'{scheme}://' for scheme in schemes)}")
        return text

    return parse


def _storage(text: str) -> str:
    return Path(text).as_uri() if text.startswith("/") else _url("file", "s3")(text)


def _one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}")
        return text.lower()

    return parse


def _key(text: str) -> str:
    if not text.isascii() or not text.isprintable() or " " in text:
        raise ValueError("must be printable ASCII without spaces")
    return text


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


@dataclass(frozen=True)
class Settings:
    home: Path = _setting(None, lambda text: Path(text).expanduser().absolute(), "Folder for the embedded files.")
    database_url: str = _setting(
        None,
        _url("postgresql", "postgresql+psycopg", "sqlite"),
        "Records: `postgresql://...`. SQLite in the home folder.",
    )
    broker_url: str = _setting(
        None,
        _url("redis", "rediss", "sqla+sqlite"),
        "Wake-up calls for workers: `redis://...`. SQLite in the home folder.",
    )
    storage_url: str = _setting(None, _storage, "Tables and rules: `s3://bucket/prefix` or a path. The home folder.")
    api_key: str | None = _setting(
        None, _key, "An admin key for the tenant `default`; also the key that the client sends."
    )
    api_processes: int = _setting(2, _at_least(1), "Processes of one API server.")
    routes: str = _setting("all", _one_of("all", "ehr"), "`ehr` serves only what an EHR's credentials reach.")
    concurrency: int = _setting(2, _at_least(1), "Jobs that one worker runs at once.")
    threads: int | None = _setting(None, _at_least(1), "Threads a job. All cores.")
    job_seconds: float = _setting(3600, _at_least(0.1, float), "A job that runs longer fails.")
    job_memory_mb: int = _setting(8192, _at_least(1), "A job whose process grows larger fails.")
    lease_seconds: float = _setting(30, _at_least(1, float), "A job whose worker is silent this long runs again.")
    max_attempts: int = _setting(3, _at_least(1), "A job that loses its worker this often fails.")
    fair_wait_seconds: float = _setting(
        5, _at_least(0.1, float), "After this wait, a tenant takes a slot from one that holds at least two more."
    )
    heartbeat_file: Path | None = _setting(
        None, Path, "A file that a warm worker touches every few seconds, for probes."
    )
    max_upload_mb: int = _setting(2048, _at_least(1), "The largest upload.")
    max_queued_jobs: int = _setting(1000, _at_least(1), "Waiting jobs a tenant; beyond it, 429.")
    requests_per_minute: int = _setting(600_000, _at_least(1), "Requests a tenant, over all replicas; beyond it, 429.")
    retention_days: float | None = _setting(
        None, _at_least(1e-6, float), "Datasets, jobs and unpublished rule sets are deleted at this age. Never."
    )
    public_url: str | None = _setting(
        None,
        lambda text: _url("https", "http")(text).rstrip("/"),
        "The address that EHRs call; their tokens' audience.",
    )
    cds_clients: Path | None = _setting(None, Path, "A JSON file of the CDS clients whose tokens are trusted.")
    fhir_codes: Path | None = _setting(None, Path, "A JSON file of further diagnosis codes and drug names.")
    cors_origins: tuple[str, ...] = _setting((), _words, "Origins whose pages may call the CDS Hooks and FHIR routes.")
    log_level: str = _setting("info", _one_of("debug", "info", "warning", "error"), "The least level that is logged.")

    @classmethod
    def from_env(cls, environ: Mapping[str, str] = os.environ) -> "Settings":
        known = {PREFIX + setting.name.upper(): setting for setting in fields(cls)}
        values = {}
        for variable, text in environ.items():
            if variable in known and text.strip():
                try:
                    values[known[variable].name] = known[variable].metadata["parse"](text.strip())
                except ValueError as error:
                    raise SettingsError(f"{variable} {error}.") from None
            # Kubernetes adds variables with this prefix too, so only near misses are refused.
            elif variable not in known and (close := get_close_matches(variable, known, n=1, cutoff=0.93)):
                raise SettingsError(f"{variable} is not a setting. Did you mean {close[0]}?")
        settings = cls(**values)
        home = settings.home or user_data_path("cardiorules", appauthor=False)
        return replace(
            settings,
            home=home,
            database_url=settings.database_url or f"sqlite:///{home}/records.sqlite",
            broker_url=settings.broker_url or f"sqla+sqlite:///{home}/broker.sqlite",
            storage_url=settings.storage_url or (home / "objects").as_uri(),
        )
