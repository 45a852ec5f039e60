"""The commands that get rules: from a file, or from a made-up cohort."""

import gc
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cardiorules.cli.flags import STAGES, JobFlags, RetestFlags

if TYPE_CHECKING:
    from cardiorules.cli.host import Host

_TABLE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)


def _split_pairs(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> list[tuple[str, str]]:
    pairs = []
    for text in texts:
        name, equals_sign, value = text.partition("=")
        if not equals_sign:
            raise click.BadParameter("Write NAME=VALUE.")
        pairs.append((name, value))
    return pairs


def _check_destination(_context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """Refuse a file that could not be written, before any time is spent on mining."""
    if path is None:
        return None
    if not path.parent.is_dir():
        raise click.BadParameter(f"There is no folder {path.parent}.")
    if option.name == "output" and path.suffix.lower() not in (".xlsx", ".csv", ".parquet", ".json"):
        raise click.BadParameter("End the name in .xlsx, .csv, .parquet or .json.")
    return path


@click.command()
@click.option(
    "--report", type=_FILE, callback=_check_destination, help="Also write the Apriori rules' HTML report here."
)
@click.option("--save-cohort", type=_FILE, callback=_check_destination, help="Only write the cohort to this CSV file.")
def demo(report: Path | None, save_cohort: Path | None) -> None:
    """Mine a synthetic cohort with Apriori and C4.5, through a temporary service."""
    if save_cohort:
        from cardiorules.synthetic import synthetic_cohort

        synthetic_cohort().write_csv(save_cohort)
        return
    from cardiorules.cli.remote import service_of_its_own
    from cardiorules.cli.session import Session

    with service_of_its_own() as host:
        # This import is slow, so it is done while the worker warms up.
        from cardiorules.synthetic import synthetic_cohort

        session = Session(host)
        csv = synthetic_cohort().write_csv().encode()
        dataset = session.upload(csv, "a synthetic cohort (no real patients)")
        for algorithm in ("apriori", "c45"):
            ruleset = session.mine(dataset, {"algorithm": algorithm, "outcome": {"column": "chd", "value": 1}})
            session.show(ruleset, dataset)
            if report and algorithm == "apriori":
                session.save_report(ruleset, report)


@click.command()
@click.argument("file", type=_TABLE)
@click.option(
    "--outcome",
    metavar="COLUMN[=VALUE]",
    multiple=True,
    help="What to predict: a column, one of its values, or a condition such as 'num>0'. Repeat it for a composite.",
)
@click.option("--time", metavar="COLUMN", multiple=True, help="The time to the event, or to the end of follow-up.")
@click.option("--horizon", type=float, help="The time at which risks are given.")
@click.option("--time-unit", metavar="UNIT", help="Of both: hours, days, weeks, months or years.")
@click.option("--competing", metavar="CONDITION", help="An event that rules the outcome out, as in died=1.")
@click.option("--adjust-for", metavar="COLUMNS", multiple=True, help="Search given these, or given framingham_risk.")
@click.option("--by", metavar="COLUMN", help="Also estimate each finding in each level of this column.")
@click.option("--where", metavar="CONDITION", multiple=True, help="Use only these rows, as in 'age>=55' or site=a,b.")
@click.option("--retest", type=_TABLE, help="Then test the findings again on this other file.")
@click.option("--retest-where", metavar="CONDITION", multiple=True, help="Then test them on these rows, not mined.")
@click.option(
    "--retest-set",
    metavar="NAME=JSON",
    multiple=True,
    callback=_split_pairs,
    help="An option of that second test, such as column_map.",
)
@click.option(
    "--retest-read", metavar="NAME=VALUE", multiple=True, callback=_split_pairs, help="An upload option for that file."
)
@click.option("--from-ruleset", metavar="ID", help="With --url: do not mine, but test that rule set's findings here.")
@click.option("--algorithm", default="apriori", show_default=True, help="apriori, c45, subgroups, emerging, cn2 or aq.")
@click.option("--exclude", metavar="COLUMN", multiple=True, help="Leave out a column, or a pattern such as TIME*.")
@click.option("--include", metavar="COLUMN", multiple=True, help="Also mine a column that would be set aside.")
@click.option("--holdout", type=float, help="The share of rows kept back to test on.")
@click.option(
    "--set",
    "options",
    metavar="NAME=JSON",
    multiple=True,
    callback=_split_pairs,
    help="Any job option, as in max_conditions=2.",
)
@click.option(
    "--read",
    "reading",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_split_pairs,
    help="Any upload option, as in decimal=,",
)
@click.option(
    "--output", type=_FILE, callback=_check_destination, help="Write rules to a .xlsx, .csv, .parquet or .json file."
)
@click.option(
    "--stage",
    type=click.Choice(STAGES),
    help="Write only the rules that got so far. By default the findings for .xlsx, and otherwise all rules.",
)
@click.option("--report", type=_FILE, callback=_check_destination, help="Write the HTML report.")
@click.option(
    "--url",
    envvar="CARDIORULES_URL",
    help="A running service, with its key in CARDIORULES_API_KEY. By default, none is used.",
)
def mine(
    file: Path,
    retest: Path | None,
    retest_where: tuple[str, ...],
    retest_set: list[tuple[str, str]],
    retest_read: list[tuple[str, str]],
    reading: list[tuple[str, str]],
    output: Path | None,
    stage: str | None,
    report: Path | None,
    url: str | None,
    **flags: Any,
) -> None:
    """Mine a file and print the findings."""
    from cardiorules.cli.session import Session

    job = JobFlags(**flags)
    job.check(has_service=url is not None)
    second = RetestFlags(retest, retest_where, retest_set, retest_read)
    second.check()
    if stage and not output:
        raise click.UsageError("--stage needs --output FILE.")
    if output and report and output.resolve() == report.resolve():
        raise click.UsageError("--output and --report name the same file.")
    for destination in (output, report):
        if destination and destination.exists() and any(map(destination.samefile, filter(None, [file, retest]))):
            raise click.UsageError("That would overwrite the file being mined. Choose another name.")

    with _host_at(url) as host:
        session = Session(host)
        dataset = session.upload(file, file.name, _values_by_name(reading))
        first_job = job.to_json(dataset)
        second.check_rows(first_job, dataset)
        ruleset = session.mine(dataset, first_job)
        session.show(ruleset, dataset)
        if second.is_wanted and not ruleset["funnel"]["shortlist"]:
            click.echo("There is no finding to test again.", err=True)
        elif second.is_wanted:
            session.is_retest = True
            if retest:
                dataset = session.upload(retest, retest.name, _values_by_name(retest_read))
            ruleset = session.mine(dataset, second.to_json(ruleset, dataset))
            session.show(ruleset, dataset)
        if output:
            session.save_rules(ruleset, output, stage)
        if report:
            session.save_report(ruleset, report)


def _host_at(url: str | None) -> "AbstractContextManager[Host]":
    if url is not None:
        from cardiorules.cli.remote import service_at

        return service_at(url)
    # Imports make no garbage, and searching it for some takes a fifth of a small job's time, then and at the exit.
    gc.disable()
    from cardiorules.cli.local import this_process

    gc.freeze()
    gc.enable()
    return this_process()


def _values_by_name(pairs: list[tuple[str, str]]) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return values
