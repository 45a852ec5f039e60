"""The commands that get rules: from a file, or from a made-up cohort."""

import json
from pathlib import Path
from typing import Any

import click

from cardiorules.cli.failures import plainly

_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)


def _pairs(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> list[tuple[str, str]]:
    if not all("=" in pair for pair in given):
        raise click.BadParameter("Write NAME=VALUE.")
    return [(name, value) for name, _, value in (pair.partition("=") for pair in given)]


def _in_a_folder(_context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"There is no folder {path.parent}.")
    if path and option.name == "output" and path.suffix not in (".csv", ".parquet", ".json"):
        raise click.BadParameter("End the name in .csv, .parquet or .json.")
    return path


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


@click.command()
@click.option("--report", type=_FILE, callback=_in_a_folder, help="Also write the Apriori rules' HTML report here.")
@click.option("--save-cohort", type=_FILE, callback=_in_a_folder, help="Only write the cohort to this CSV file.")
def demo(report: Path | None, save_cohort: Path | None) -> None:
    """Mine a synthetic cohort with Apriori and C4.5, through a temporary service."""
    if save_cohort:
        from cardiorules.synthetic import synthetic_cohort

        synthetic_cohort().write_csv(save_cohort)
        return
    from cardiorules.cli.session import connected
    from cardiorules.client import ServiceError

    with plainly(ServiceError), connected(None) as session:
        from cardiorules.synthetic import synthetic_cohort

        dataset = session.upload(synthetic_cohort().write_csv().encode(), "a synthetic cohort (no real patients)")
        for algorithm in ("apriori", "c45"):
            ruleset = session.mine(dataset, {"algorithm": algorithm, "outcome": {"column": "chd", "value": 1}})
            session.show(ruleset)
            if report and algorithm == "apriori":
                session.save_report(ruleset, report)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--outcome", metavar="COLUMN[=VALUE]", help="What to predict. Without a value, every class.")
@click.option("--algorithm", default="apriori", show_default=True, help="apriori, c45, subgroups, emerging, cn2 or aq.")
@click.option("--exclude", metavar="COLUMN", multiple=True, help="Leave a column out.")
@click.option("--holdout", type=float, help="The share of rows kept back to test on.")
@click.option(
    "--set",
    "options",
    metavar="NAME=JSON",
    multiple=True,
    callback=_pairs,
    help="Any job option, as in max_conditions=2.",
)
@click.option(
    "--read", "reading", metavar="NAME=VALUE", multiple=True, callback=_pairs, help="Any upload option, as in decimal=,"
)
@click.option("--output", type=_FILE, callback=_in_a_folder, help="Write all rules to a .csv, .parquet or .json file.")
@click.option("--report", type=_FILE, callback=_in_a_folder, help="Write the HTML report.")
@click.option(
    "--url",
    envvar="CARDIORULES_URL",
    help="A running service, with its key in CARDIORULES_API_KEY. By default, a temporary one.",
)
def mine(
    file: Path,
    outcome: str | None,
    algorithm: str,
    exclude: tuple[str, ...],
    holdout: float | None,
    options: list[tuple[str, str]],
    reading: list[tuple[str, str]],
    output: Path | None,
    report: Path | None,
    url: str | None,
) -> None:
    """Mine a file and print the shortlist."""
    from cardiorules.cli.session import connected
    from cardiorules.client import ServiceError

    if any(path and path.exists() and path.samefile(file) for path in (output, report)):
        raise click.UsageError("That would overwrite the file being mined. Choose another name.")
    spec: dict[str, Any] = {"algorithm": algorithm, "exclude": list(exclude)} | (
        {} if holdout is None else {"holdout": holdout}
    )
    with plainly(ServiceError), connected(url) as session:
        dataset = session.upload(file, file.name, {name: [v for n, v in reading if n == name] for name, _ in reading})
        if outcome:
            # A column's own name may have an equals sign in it, and so may a value.
            whole = any(column["name"] == outcome for column in dataset["columns"])
            column, _, value = (outcome, "", "") if whole else outcome.partition("=")
            spec["outcome"] = {"column": column, "value": value or None}
        elif not options and all(column["type"] != "items" for column in dataset["columns"]):
            raise click.UsageError("Name what to predict with --outcome COLUMN[=VALUE].")
        ruleset = session.mine(dataset, spec | {name: _json_or_text(value) for name, value in options})
        session.show(ruleset)
        if output:
            session.save_rules(ruleset, output)
        if report:
            session.save_report(ruleset, report)
