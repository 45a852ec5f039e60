"""Jobs: the request, whose options come from the algorithms, and the answer."""

from marshmallow import Schema, fields, validate

from cardiorules.backend.jobs import ACTIVE, ENDED
from cardiorules.predict.jobs import JOB_READER
from cardiorules.study.fields import about
from cardiorules_service.schemas.common import ID, PageQuerySchema, count, mapping, moment, number, one, text

_COMMON = ("dataset_id", "algorithm", "outcome", "where", "exclude", "include", "adjust_for", "by", "holdout")
_OPTIONS = {
    "dataset_id": fields.String(required=True, validate=ID, **about("The `id` of an uploaded table.")),
    **JOB_READER.fields(),
}
_COMMON_FIRST = {name: _OPTIONS[name] for name in (*_COMMON, *_OPTIONS)}


class JobRequestSchema(Schema.from_dict(_COMMON_FIRST)):  # type: ignore[misc]
    """Most jobs need only the first three options, and some the next few. Those of single algorithms come last."""


class JobQuerySchema(PageQuerySchema):
    state = fields.String(validate=validate.OneOf(ACTIVE + ENDED), **about("Only jobs in this state."))


class WaitQuerySchema(Schema):
    wait = fields.Float(load_default=0, validate=validate.Range(0, 5), **about("Seconds to wait for the job to end."))


class JobErrorSchema(Schema):
    code = text()
    field = text(nullable=True)
    detail = text()


class JobSchema(Schema):
    id = text()
    kind = text(choices=["mining", "comparison"])
    state = text(choices=ACTIVE + ENDED)
    progress = number("From 0 to 1.", nullable=False)
    step = text("What a running job is doing.", nullable=True)
    attempts = count("How often a worker has started it.")
    error = one(JobErrorSchema, nullable=True)
    ruleset_id = text(nullable=True)
    spec = mapping("The request with every default filled in. It can be sent again as it is.")
    created_at = moment()
    started_at = moment(nullable=True)
    finished_at = moment(nullable=True)
