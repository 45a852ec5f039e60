"""Which columns a job mines: what `include` and `exclude` name, less those that are left out or set aside."""

import re
from collections.abc import Sequence

from cardiorules.errors import InputError, listed, suggestion
from cardiorules.study.cohort import Cohort
from cardiorules.study.leaks.parts import part_name
from cardiorules.study.leaks.screen import Leak, find_leaking_parts, find_leaks
from cardiorules.study.plan import EarlierJob
from cardiorules.study.spec import Spec
from cardiorules.tables.notices import Notice, left_out_notice
from cardiorules.tables.table import Table


def is_pattern(entry: str, table: Table) -> bool:
    """Whether an entry of `include` or `exclude` is a pattern. A column's own name never is."""
    return "*" in entry and entry.casefold() not in map(str.casefold, table.names) and not _owner_of(entry, table)


def _owner_of(entry: str, table: Table) -> str | None:
    """The basket or linked column of which an entry such as `codes=death` names a part. None for other entries."""
    if "=" not in entry or entry.casefold() in map(str.casefold, table.names):
        return None
    linked = [name for link in table.links.values() for name in link.table.names]
    for name in [*table.names, *linked]:
        is_prefix = entry[: len(name) + 1].casefold() == part_name(name, "").casefold()
        if is_prefix and (name in linked or table.is_items(name)):
            return name
    return None


def named_part(entry: str, table: Table) -> str | None:
    """The table's spelling of an entry of `include` that names an item or a linked level. None for other entries."""
    name = _owner_of(entry, table)
    if name is None:
        return None
    if name in table.position:
        column = table.all_items(name).column
        is_shown = True
    else:
        owner = next(link.table for link in table.links.values() if name in link.table.position)
        column = owner.categories(name)
        is_shown = not owner.profile(name).is_private
    wanted = entry[len(name) + 1 :]
    levels = column.levels or ()
    code = column.code_of(wanted)
    if code is None:
        hint = suggestion(wanted, list(map(str, levels))) if is_shown else ""
        raise InputError("include", f"{name!r} has no {wanted!r}. {hint}".strip())
    return part_name(name, levels[code])


def matching(pattern: str, table: Table, field: str) -> list[str]:
    """The columns whose names fit a pattern, whatever their case. `*` stands for any text. `field` is for errors."""
    first, *middle, last = map(re.escape, pattern.split("*"))
    # Atomic groups take each part where it first fits, so that no pattern takes long.
    expression = re.compile(first + "".join(f"(?>.*?{part})" for part in middle) + f".*{last}", re.I | re.S)
    names = [name for name in table.names if expression.fullmatch(name)]
    if not names:
        raise InputError(field, f"No column fits {pattern!r}. The table has {listed(table.names)}.")
    return names


def insisted_on(spec: Spec, table: Table) -> set[str]:
    """The columns that the job names one by one in `include`, which are mined whatever they look like."""
    if spec.include == "all":
        return set(table.names)
    return {entry for entry in spec.include or () if not is_pattern(entry, table)}


def eligible_columns(table: Table, spec: Spec, earlier: EarlierJob | None) -> tuple[list[str], list[Notice]]:
    """The columns that the job asks to mine, in the table's order, and a notice for each that is left out."""
    insisted = insisted_on(spec, table)
    wanted = set(table.names)
    if isinstance(spec.include, list):
        patterns = [entry for entry in spec.include if entry not in insisted]
        wanted = insisted.union(*(matching(pattern, table, "include") for pattern in patterns))
        # To name an item is to ask for its basket too.
        wanted.update(filter(None, (_owner_of(entry, table) for entry in insisted)))
    wanted -= set(spec.exclude)
    if spec.outcome:
        wanted -= set(spec.outcome.columns)
    named = insisted if isinstance(spec.include, list) else set()
    wanted -= {*spec.adjust_for, *table.risk_columns} - named
    extended = earlier if spec.algorithm.chooses_columns else None
    if extended:
        wanted -= set(extended.table_columns)

    notices = []
    for name in table.names:
        notice = left_out_notice(table.profile(name)) if name in wanted and name not in insisted else None
        if notice:
            wanted.remove(name)
            notices.append(notice)

    if extended:
        wanted |= set(extended.mined_columns)
    eligible = [name for name in table.names if name in wanted]
    return eligible, notices if spec.algorithm.chooses_columns else []


def leaks_among(eligible: Sequence[str], spec: Spec, cohort: Cohort, earlier: EarlierJob | None) -> list[Leak]:
    """The eligible columns that the job sets aside, judged on the cohort's mined rows."""
    if spec.outcome is None or not spec.algorithm.chooses_columns:
        return []
    settled = insisted_on(spec, cohort.table).union(earlier.table_columns if earlier else ())
    suspects = [name for name in eligible if name not in settled]
    leaks = find_leaks(cohort.table, cohort.outcome, cohort.mined.rows, suspects) if suspects else []
    earlier_leaks = [leak for leak in earlier.set_aside if leak.column in cohort.table.position] if earlier else []
    return earlier_leaks + leaks


def leaking_parts(mined_columns: Sequence[str], spec: Spec, cohort: Cohort, earlier: EarlierJob | None) -> list[Leak]:
    """The items of mined baskets, and the parts of linked tables, that the job sets aside."""
    if spec.outcome is None or not spec.algorithm.chooses_columns or spec.include == "all":
        return []
    table = cohort.table
    insisted = insisted_on(spec, table)
    if earlier:
        insisted |= insisted_on(earlier.spec, table)
    baskets = [name for name in mined_columns if table.is_items(name)]
    linked = {name: link.predictors(unwanted=spec.exclude) for name, link in table.links.items()}
    leaks = find_leaking_parts(table, cohort.outcome, cohort.mined.rows, baskets, linked)
    return [leak for leak in leaks if leak.column not in insisted]
