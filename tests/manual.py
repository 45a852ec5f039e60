"""The manual's tables that come from the code. `python -m tests.manual` writes them into docs/."""

import re
from dataclasses import fields
from pathlib import Path

from cardiorules.backend.settings import PREFIX, Settings
from cardiorules.clinical.concepts import QUANTITIES
from cardiorules.clinical.models import MODELS
from cardiorules.stats.measures import MEASURES

PAGES = sorted(Path(__file__).parents[1].glob("docs/*.md"))


def _code(*names):
    return ", ".join(f"`{name}`" for name in names)


def _span(low, high):
    return f"{low:g}" if low == high else f"{low:g} to {high:g}"


def _measures():
    yield "Name", "Formula", "Range", "Stronger", "Meaning"
    for measure in MEASURES.values():
        meaning = measure.meaning + (f" Also {_code(*measure.synonyms)}." if measure.synonyms else "")
        yield _code(measure.name), _code(measure.formula), _span(*measure.range), measure.direction, meaning


def _models():
    yield "Model", "Predicts", "Years", "Ages", "Also needs", "Source"
    for model in (model.to_json() for model in MODELS.values()):
        inputs = _code(*(name for name in model["inputs"] if name not in ("sex", "age", "sbp", "smoker")))
        yield (
            _code(model["id"]),
            model["outcome"],
            _span(*model["years"]),
            _span(*model["ages"]),
            inputs,
            model["source"],
        )


def _concepts():
    yield "Concept", "Possible", "Cuts"
    for name, quantity in QUANTITIES.items():
        cuts = (f"{', '.join(map(str, unit.cuts))} {spelling}" for spelling, unit in quantity.units.items())
        yield _code(name), f"{_span(*quantity.possible)} {quantity.standard_unit}", "; ".join(cuts)


def _settings():
    yield "Variable", "Default", "Meaning"
    for setting in fields(Settings):
        yield _code(PREFIX + setting.name.upper()), str(setting.default or ""), setting.metadata["meaning"]


TABLES = {"measures": _measures, "models": _models, "concepts": _concepts, "settings": _settings}


def with_current_tables(page):
    def table(marker):
        header, *rows = TABLES[marker[1]]()
        lines = (
            "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |"
            for row in (header, ["---"] * len(header), *rows)
        )
        return "\n".join([f"<!-- table: {marker[1]} -->", "", *lines, "", "<!-- end -->"])

    return re.sub(r"<!-- table: (\w+) -->.*?<!-- end -->", table, page.read_text(), flags=re.DOTALL)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(with_current_tables(page))
