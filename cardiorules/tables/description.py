"""What a caller should know about a table before mining it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from cardiorules.tables.mapping import map_concepts
from cardiorules.tables.notices import Notice, concept_notices, left_out_notice
from cardiorules.tables.profile import names_a_patient
from cardiorules.tables.table import Table


def describe_table(table: Table, notices: Sequence[Notice] = ()) -> dict[str, Any]:
    profiles, concepts = [table.profile(name) for name in table.names], map_concepts(table)
    warnings = [
        *notices,
        *map(left_out_notice, profiles),
        *_repeated_patients(table),
        *concept_notices(table, concepts),
    ]
    return {
        "rows": table.rows,
        "columns": [vars(profile) | {"missing_share": profile.missing / table.rows} for profile in profiles],
        "concepts": concepts.to_json(),
        "warnings": [asdict(notice) for notice in warnings if notice],
    }


def _repeated_patients(table: Table) -> list[Notice]:
    identifiers = [table.series(name).drop_nulls() for name in table.names if names_a_patient(name)]
    remedy = "A job needs a row a patient, through `where` or `one_row_per`."
    return [
        Notice(
            "repeated-patients", f"{values.name!r} has {patients} patients in {len(values)} rows. {remedy}", values.name
        )
        for values in identifiers
        if (patients := values.n_unique()) < len(values)
    ]
