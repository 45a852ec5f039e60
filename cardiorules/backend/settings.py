"""The settings, each from a variable named CARDIORULES_ and its name in capitals."""

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from cardiorules.backend import addresses
from cardiorules.errors import SettingsError

PREFIX = "CARDIORULES_"


def _setting(default: Any, parse: Callable[[str], Any], meaning: str) -> Any:
    """Declare a setting.

    Args:
        default: Its value when its variable is unset or blank.
        parse: Reads the variable's text, or raises a ValueError whose message continues the variable's name.
        meaning: Its line in the manual.
    """
    return field(default=default, repr=False, metadata={"parse": parse, "meaning": meaning})


def _at_least(least: float, number_type: Callable[[str], float] = int) -> Callable[[str], float]:
    noun = "whole number" if number_type is int else "number"
    complaint = f"must be a {noun} of at least {least}"

    def parse(text: str) -> float:
        try:
            number = number_type(text)
        except ValueError:
            raise ValueError(complaint) from None
        if not least <= number < 1e12:
            raise ValueError(complaint)
        return number

    return parse


def _url(*schemes: str) -> Callable[[str], str]:
    beginnings = " or ".join(f"{scheme}://" for scheme in schemes)

    def parse(text: str) -> str:
        if text.partition("://")[0].lower() not in schemes or "://" not in text:
            raise ValueError(f"must start with {beginnings}")
        return text

    return parse


def _storage_url(text: str) -> str:
    if text.startswith("/"):
        return Path(text).as_uri()
    return _url("file", "s3")(text)


def _public_url(text: str) -> str:
    return _url("https", "http")(text).rstrip("/")


def _folder(text: str) -> Path:
    try:
        return Path(text).expanduser().absolute()
    except RuntimeError:
        raise ValueError("starts with a ~ that stands for no known folder") from None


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
    """The settings of one process. `from_env` reads them, and fills in the defaults that depend on others."""

    home: Path = _setting(None, _folder, "Folder for the embedded files.")
    database_url: str = _setting(
        None, addresses.database_url, "Records: `postgresql://...`. SQLite in the home folder."
    )
    broker_url: str = _setting(
        None, addresses.broker_url, "Wake-up calls for workers: `redis://...`. SQLite in the home folder."
    )
    storage_url: str = _setting(
        None, _storage_url, "Tables and rules: `s3://bucket/prefix` or a path. The home folder."
    )
    api_key: str | None = _setting(
        None, _key, "An admin key for the tenant `default`; also the key that the client sends."
    )
    api_processes: int = _setting(2, _at_least(1), "Processes of one API server.")
    heavy_processes: int = _setting(
        None,
        _at_least(0),
        "Further processes, for heavy requests. 2, or 1 with `ehr` routes. 0 turns their limits off.",
    )
    heavy_memory_mb: int = _setting(
        None, _at_least(512), "The memory of a server's heavy requests together. 4096, or 1024 with `ehr` routes."
    )
    heavy_seconds: float = _setting(300, _at_least(0.1, float), "A heavy request that runs longer gets 413.")
    queue_seconds: float = _setting(20, _at_least(0.1, float), "A request that waits longer for its turn gets 503.")
    stall_seconds: float = _setting(30, _at_least(0.1, float), "A client that stalls this long is cut off.")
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
        None, Path, "A file that a worker or a sweeper touches while it can do its work."
    )
    max_upload_mb: int = _setting(2048, _at_least(1), "The largest upload.")
    max_queued_jobs: int = _setting(1000, _at_least(1), "Waiting jobs and folds a tenant; beyond it, 429.")
    requests_per_minute: int = _setting(600_000, _at_least(1), "Requests a tenant, over all replicas; beyond it, 429.")
    retention_days: float | None = _setting(
        None, _at_least(1e-6, float), "Datasets, jobs and unpublished rule sets are deleted at this age. Never."
    )
    audit_days: float = _setting(2192, _at_least(1, float), "Audit records are deleted at this age: six years.")
    public_url: str | None = _setting(None, _public_url, "The address that EHRs call; their tokens' audience.")
    cds_clients: Path | None = _setting(None, Path, "A JSON file of the CDS clients, their keys and FHIR servers.")
    fetch_seconds: float = _setting(2, _at_least(0.1, float), "The time for all that one CDS call fetches.")
    fetch_mb: int = _setting(16, _at_least(1), "The most that one CDS call fetches, unpacked; half of it an answer.")
    fhir_codes: Path | None = _setting(None, Path, "A JSON file of the site's value sets, codes and code systems.")
    cors_origins: tuple[str, ...] = _setting((), _words, "Origins whose pages may call the CDS Hooks and FHIR routes.")
    log_level: str = _setting("info", _one_of("debug", "info", "warning", "error"), "The least level that is logged.")

    def describe_excess(self, seconds: float, memory_bytes: int) -> str | None:
        """Say which budget a job has passed after these `seconds` and with this memory, or return None if neither."""
        remedy = "Narrow the search, or ask for a larger budget."
        if seconds > self.job_seconds:
            return f"The job ran longer than {self.job_seconds:g} seconds (CARDIORULES_JOB_SECONDS). {remedy}"
        if memory_bytes > self.job_memory_mb * 2**20:
            return f"The job needed more than {self.job_memory_mb} MB (CARDIORULES_JOB_MEMORY_MB). {remedy}"
        return None

    @classmethod
    def from_env(cls, environ: Mapping[str, str] = os.environ) -> "Settings":
        """Read the settings from the variables in `environ`.

        Raises:
            SettingsError: A value is wrong, or a variable's name looks like a misspelt setting.
        """
        settings = cls(**_read_variables(environ))
        home = settings.home or _default_home(settings)
        heavy_processes, heavy_memory_mb = (1, 1024) if settings.routes == "ehr" else (2, 4096)
        return replace(
            settings,
            heavy_processes=heavy_processes if settings.heavy_processes is None else settings.heavy_processes,
            heavy_memory_mb=settings.heavy_memory_mb or heavy_memory_mb,
            home=home,
            database_url=settings.database_url or addresses.embedded_url("sqlite", home / "records.sqlite"),
            broker_url=settings.broker_url or addresses.embedded_url("sqla+sqlite", home / "broker.sqlite"),
            storage_url=settings.storage_url or (home / "objects").as_uri(),
        )


def only_about_jobs(environ: Mapping[str, str]) -> dict[str, str]:
    """The variables in `environ` without those settings that belong to a service, such as a database's address."""
    about_jobs = (f"{PREFIX}JOB_", f"{PREFIX}THREADS", f"{PREFIX}FHIR_CODES")
    return {name: text for name, text in environ.items() if not name.startswith(PREFIX) or name.startswith(about_jobs)}


def _default_home(settings: Settings) -> Path:
    try:
        return user_data_path("cardiorules", appauthor=False)
    except RuntimeError:
        if settings.database_url and settings.broker_url and settings.storage_url:
            # It will hold no data.
            return Path(tempfile.gettempdir(), "cardiorules")
        raise SettingsError("This user has no home folder. Set CARDIORULES_HOME.") from None


def _read_variables(environ: Mapping[str, str]) -> dict[str, Any]:
    """Parse the variables that are set, and return their values by the setting's name."""
    by_variable = {PREFIX + setting.name.upper(): setting for setting in fields(Settings)}
    values = {}
    for variable, text in environ.items():
        if variable not in by_variable:
            _refuse_near_miss(variable, by_variable)
        elif text.strip():
            setting = by_variable[variable]
            try:
                values[setting.name] = setting.metadata["parse"](text.strip())
            except ValueError as error:
                raise SettingsError(f"{variable} {error}.") from None
    return values


def _refuse_near_miss(variable: str, known_variables: Iterable[str]) -> None:
    # Kubernetes adds variables with our prefix too, so an unknown one is not a fault in itself.
    close_matches = get_close_matches(variable, known_variables, n=1, cutoff=0.93)
    if close_matches:
        raise SettingsError(f"{variable} is not a setting. Did you mean {close_matches[0]}?")
