"""The schemas of what is counted about EHRs' calls: a service's usage, and the unread codes."""

from marshmallow import Schema, fields, validate

from cardiorules.backend.publications import MODES
from cardiorules.study.fields import about
from cardiorules_service.schemas.common import count, many, one, text


class UsageQuerySchema(Schema):
    since = fields.Date(**about("The first day, in UTC. By default, the first that is kept."))
    until = fields.Date(**about("The last day. By default, today."))
    by = fields.String(
        load_default="day", validate=validate.OneOf(["day", "week", "month"]), **about("The length of a period.")
    )


class _CardFigures(Schema):
    shown = count("Cards that were sent. For a rule, those that listed it as fitting.")
    accepted = count("Of those cards.")
    overridden = count("Of those cards.")
    override_reasons = fields.Dict(
        keys=fields.String(),
        values=fields.Integer(),
        required=True,
        **about("Overrides by the code of their reason. `other` has those with no reason of ours."),
    )


class CallFiguresSchema(_CardFigures):
    calls = count("The sum of the next six.")
    fired = count("A rule fits, or `framingham-risk` gave a score.")
    undecided = count("No rule is known to fit but one may, or the score lacks an input or is a lower bound.")
    no_rule_fits = count()
    ineligible = count("The patient is outside the population, has died or does not exist.")
    eligibility_unknown = count("The chart does not settle whether the patient is in the population.")
    failed = count("The call ended in an error, such as 412.")


class PeriodUsageSchema(CallFiguresSchema):
    start = fields.Date(required=True, **about("The day, the week's Monday or the month's first day."))


class RuleUsageSchema(_CardFigures):
    id = text()
    conditions = text("In words.")
    fired = count()
    undecided = count()


class VersionUsageSchema(Schema):
    version = count("null for `framingham-risk`.", nullable=True)
    mode = text("A version that ran in both modes is listed twice.", choices=MODES)
    totals = one(CallFiguresSchema)
    periods = many(PeriodUsageSchema, "Those with a call, oldest first.")
    rules = many(RuleUsageSchema, "Each of the version's first 100 rules.")


class UsageSchema(Schema):
    name = text()
    since = fields.Date(required=True)
    until = fields.Date(required=True)
    versions = many(VersionUsageSchema, "Those with a call, newest first.")


class UnreadCodeSchema(Schema):
    kind = text(choices=["condition", "procedure", "medicine"])
    system = text("null where there was none; `(withheld)` where it did not look like one.", nullable=True)
    code = text("null where there was none; `(withheld)` where it could be text or an identifier.", nullable=True)
    count = count("The calls whose chart had it, and the patients of uploads who had it.")
    last_seen = fields.Date(required=True)
