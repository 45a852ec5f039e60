"""Jobs: the request, whose options come from the algorithms, and the answer."""

from marshmallow import Schema, fields, validate

from cardiorules.backend.jobs import ACTIVE, ENDED
from cardiorules.predict.jobs import JOB_READER
from cardiorules.study.fields import about
from cardiorules_service.schemas.common import ID, PageQuerySchema, count, mapping, moment, number, one, text


class JobRequestSchema(Schema.from_dict(JOB_READER.fields())):  # type: ignore[misc]
    """Only `dataset_id`, `algorithm` and, for class rules, `outcome.column` are required."""

    dataset_id = fields.String(required=True, validate=ID)


class JobQuerySchema(PageQuerySchema):
    state = fields.String(validate=validate.OneOf(ACTIVE + ENDED))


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
