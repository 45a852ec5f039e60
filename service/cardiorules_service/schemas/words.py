"""Rule sets and rules in a clinician's words."""

from marshmallow import Schema, fields

from cardiorules.study.fields import about
from cardiorules_service.schemas.common import count, flag, many, mapping, text


class WordsQuerySchema(Schema):
    words = fields.Boolean(load_default=False, **about("Adds `words`: columns and rules as a clinician says them."))


class RuleWordsSchema(Schema):
    """Plain text, which a page must escape. The wording may change in any version."""

    conditions = text("The antecedent.")
    outcome = text("The consequent.")
    is_event = flag("Whether the consequent is the event that the job names.")
    step = text("For a trend: what its ratio is for, such as `rise of 10 years in age`.", nullable=True)
    strata = many(fields.String(), "The patients of each of `strata.items`.")


class RuleSetWordsSchema(Schema):
    """Plain text, which a page must escape. The wording may change in any version."""

    row = text("What a row is.", choices=["patient", "basket"])
    outcome = text("The event, or else the outcome's column.", nullable=True)
    classes = many(fields.String(), "In the order of `cohort.classes`.")
    event = count("The event's position among the classes.", nullable=True)
    is_absence = flag("Whether the event is that something did not happen, as in `died = 0`.")
    competing = text(nullable=True)
    where = text(nullable=True)
    columns = mapping("What each adjuster, the `by` column and each concept's column holds.")
    score = mapping("Its `name`, with its `source`, `inputs` and `assumptions`, or with the `reason` for having none.")
