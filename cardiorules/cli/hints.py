"""The service's messages name options as a request has them. Here they are spelt as flags of `cardiorules mine`."""

import json
import re
import shlex
from collections.abc import Collection
from typing import Any, NamedTuple, Self
from urllib.parse import unquote

from cardiorules.runtime.values import Json

_OWN_FLAGS = {
    "outcome": "--outcome COLUMN=VALUE",
    "time": "--time COLUMN",
    "horizon": "--horizon TIME",
    "competing": "--competing CONDITION",
    "adjust_for": "--adjust-for COLUMNS",
    "by": "--by COLUMN",
    "where": "--where CONDITION",
    "exclude": "--exclude COLUMN",
    "include": "--include COLUMN",
    "holdout": "--holdout SHARE",
    "algorithm": "--algorithm NAME",
    "from_ruleset": "--from-ruleset ID",
}
_RETEST_FLAGS = {"where": "--retest-where CONDITION"}
_NAME = re.compile(r"`([a-z_]+)`")
_QUERY = re.compile(r"`([a-z_]+)=([^`]*)`")
_JSON_KEY = re.compile(r'`?"([a-z_]+)": ')
_BOTH_SPELLINGS = re.compile(r'Send "concepts": .*? with the job, or give `cardiorules mine` (?=--set )')


class Options(NamedTuple):
    """The names of the options that a service takes."""

    of_upload: Collection[str]
    of_job: Collection[str]

    @classmethod
    def from_contract(cls, contract: Json) -> Self:
        """Read them from the service's OpenAPI `contract`."""
        upload = [parameter["name"] for parameter in contract["paths"]["/v1/datasets"]["post"]["parameters"]]
        return cls(upload, list(contract["components"]["schemas"]["JobRequest"]["properties"]))


def names_options(message: str) -> bool:
    """Whether a `message` may name an option."""
    return any(pattern.search(message) for pattern in (_NAME, _QUERY, _JSON_KEY))


def with_flags(message: str, options: Options, is_about_upload: bool = False, is_retest: bool = False) -> list[str]:
    """A message with flags in place of its settings, and then a line of flags for any options that it only names.

    Args:
        message: A notice or an error of the service.
        options: The service's options.
        is_about_upload: Whether it is about reading a file. An upload and a job have options of the same name.
        is_retest: Whether it is about the second job of `--retest`, which has flags of its own.
    """
    prefix = "--retest-" if is_retest else "--"
    prose, _, setting = _BOTH_SPELLINGS.sub("Give ", message).partition("--set ")
    if setting:
        return [prose.rstrip(), f"{prefix}set {setting}"]

    def query_as_flag(found: re.Match[str]) -> str:
        return f"{prefix}read {_pair(found[1], unquote(found[2]))}" if found[1] in options.of_upload else found[0]

    prose = _without_json(_QUERY.sub(query_as_flag, prose), options, prefix)
    own_flags = _RETEST_FLAGS if is_retest else _OWN_FLAGS
    flags = []
    for name in dict.fromkeys(_NAME.findall(prose)):
        if is_about_upload and name in options.of_upload:
            flags.append(f"{prefix}read {_pair(name)}")
        elif name in own_flags:
            flags.append(own_flags[name])
        elif name in options.of_job:
            flags.append(f"{prefix}set {_pair(name)}")
    return [prose, f"As flags: {'  '.join(flags)}"] if flags else [prose]


def _without_json(text: str, options: Options, prefix: str) -> str:
    """The `text` with a flag for each job option that it spells as `"name": value`."""
    for found in _JSON_KEY.finditer(text):
        if found[1] not in options.of_job:
            continue
        try:
            value, end = json.JSONDecoder().raw_decode(text, found.end())
        except ValueError:
            continue
        rest = _without_json(text[end:].removeprefix("`"), options, prefix)
        return text[: found.start()] + _setting_as_flag(found[1], value, prefix) + rest
    return text


def _setting_as_flag(name: str, value: Any, prefix: str) -> str:
    if prefix == "--" and name == "include" and isinstance(value, list) and value[:1] == ["*"]:
        return " ".join(f"--include {shlex.quote(str(column))}" for column in value[1:])
    if prefix == "--" and name == "outcome" and isinstance(value, dict) and isinstance(value.get("time"), str):
        return f"--time {shlex.quote(value['time'])}"
    return f"{prefix}set {_pair(name, json.dumps(value, ensure_ascii=False, separators=(',', ':')))}"


def _pair(name: str, value: str = "") -> str:
    return shlex.quote(f"{name}={value or 'VALUE'}")
