"""The service's messages name options as a request has them. Here they are spelt as flags of `cardiorules mine`."""

import json
import re
import shlex
from collections.abc import Collection
from typing import NamedTuple, Self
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
_MENTION = re.compile(r'`(?P<name>[a-z_]+)(?:=(?P<value>[^`]*))?`|"(?P<key>[a-z_]+)": ')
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
    return _MENTION.search(message) is not None


def with_flags(message: str, options: Options, is_about_upload: bool = False, is_retest: bool = False) -> list[str]:
    """A message, and then the flags for the options that it names, if it names any.

    Args:
        message: A notice or an error of the service.
        options: The service's options.
        is_about_upload: Whether it is about reading a file. An upload and a job have options of the same name.
        is_retest: Whether it is about the second job of `--retest`, which has flags of its own.
    """
    message = _BOTH_SPELLINGS.sub("Give ", message)
    prose, set_flag, setting = message.partition("--set ")
    flags = [_flag(mention, options, is_about_upload, is_retest) for mention in _MENTION.finditer(prose)]
    if set_flag:
        return [prose.rstrip(), f"{_set_flag(is_retest)} {setting}"]
    named = dict.fromkeys(filter(None, flags))
    return [message, f"As flags: {'  '.join(named)}"] if named else [message]


def _set_flag(is_retest: bool) -> str:
    return "--retest-set" if is_retest else "--set"


def _flag(mention: re.Match[str], options: Options, is_about_upload: bool, is_retest: bool) -> str | None:
    name = mention["name"] or mention["key"]
    # Only an upload's options are ever written as `name=value`.
    if name in options.of_upload and (is_about_upload or mention["value"] is not None):
        flag = "--retest-read" if is_retest else "--read"
        return f"{flag} {_pair(name, unquote(mention['value'] or ''))}"
    if is_about_upload:
        return None
    if mention["key"] and name in options.of_job:
        return f"{_set_flag(is_retest)} {_pair(name, _json_after(mention))}"
    own_flags = _RETEST_FLAGS if is_retest else _OWN_FLAGS
    if name in own_flags:
        return own_flags[name]
    return f"{_set_flag(is_retest)} {_pair(name, '')}" if name in options.of_job else None


def _pair(name: str, value: str) -> str:
    return shlex.quote(f"{name}={value or 'VALUE'}")


def _json_after(mention: re.Match[str]) -> str:
    """The JSON value that follows a quoted name, or nothing if there is none."""
    try:
        value, _ = json.JSONDecoder().raw_decode(mention.string, mention.end())
    except ValueError:
        return ""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
