"""A rule set as a notebook shows it: the findings in plain markup, and the report in a frame of its own."""

from importlib.resources import files

from jinja2 import StrictUndefined, Template

from cardiorules.results.findings import leading_rules
from cardiorules.results.report.findings import entry_of
from cardiorules.results.wording import notices, trust
from cardiorules.results.wording.rules import without_mirrors
from cardiorules.results.wording.study import Study
from cardiorules.results.words import Words
from cardiorules.rules.table import RuleTable

_MOST_LISTED = 20
_TEMPLATE: Template = Template(
    files(__package__).joinpath("notebook.html").read_text(),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)


def render_for_notebook(rule_table: RuleTable, words: Words, report: str) -> str:
    """A piece of HTML with the findings of a `rule_table` in its `words`, and its whole `report`."""
    study = Study(words.on_summary())
    leading = leading_rules(rule_table, study, words, _MOST_LISTED)
    shown = leading if study.has_outcome or study.is_given else without_mirrors(leading)
    return _TEMPLATE.render(
        study=study,
        warnings=notices.for_the_reader(notices.in_order(study.ruleset["warnings"])),
        overall=trust.overall(study, leading),
        listed=trust.what_is_listed(study, len(leading), len(shown)),
        entries=[entry_of(rule, study) for rule in shown],
        report=report,
    )
