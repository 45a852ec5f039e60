"""A file as a dataset: its rows, and the description that an upload answers with."""

from cardiorules.readers.reading import Reading
from cardiorules.runtime.values import Json
from cardiorules.tables.description import describe_table
from cardiorules.tables.table import Table


def describe_dataset(table: Table, reading: Reading) -> Json:
    """Describe a `table`, and the `reading` that gave it."""
    return {**describe_table(table, reading.notices), "reading": reading.choices}


def without_other_outcomes(description: Json, job: Json) -> Json:
    """Return a job's options with all of the dataset's outcomes excluded as predictors.

    A cohort from FHIR has several outcomes, and none should predict another unless `include` asks for it.

    Args:
        description: That of the dataset to mine.
        job: The options as they were sent, not yet checked.
    """
    outcomes = description["reading"].get("outcomes")
    if not outcomes or job.get("include"):
        return job
    excluded = job.get("exclude", [])
    if not isinstance(excluded, list):
        # The job's schema refuses this later, with a proper message.
        return job
    return job | {"exclude": [*excluded, *outcomes]}
