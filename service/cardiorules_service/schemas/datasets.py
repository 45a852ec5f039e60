"""The options of an upload, and the shape of a dataset."""

from typing import get_args

from marshmallow import Schema, fields

from cardiorules.readers.options import query_fields
from cardiorules.readers.registry import FORMAT_NAMES
from cardiorules.study.fields import Scalar, about
from cardiorules.tables.roles import Role
from cardiorules_service.schemas.common import LABEL, NoticeSchema, count, many, mapping, moment, number, text

_NAME = fields.String(validate=LABEL, **about("A label for people. By default the file's name, if it was sent."))

UploadQuerySchema = Schema.from_dict({"name": _NAME, **query_fields(FORMAT_NAMES)}, name="UploadQuerySchema")
"""The query of an upload: the dataset's name, and every field of `ReadOptions`."""


# A docstring on either schema below would become its description in the OpenAPI contract.
class ColumnSchema(Schema):
    name = text()
    type = text(choices=["numeric", "categorical", "items"])
    missing = count("Rows without a value.")
    missing_share = number(nullable=False)
    role = text("Only a `predictor` is mined by default.", choices=get_args(Role))
    distinct = count("Counted for categories, and for numbers that take at most two values.", nullable=True)
    levels = many(Scalar(), "In order. Shown for up to 50.", nullable=True)
    min = number()
    max = number()
    label = fields.String(**about("The variable label of an SPSS, Stata or SAS file."))
    unit = fields.String(**about("The unit that the file states under the header or in the cells."))
    ordered = fields.Boolean(**about("Present if the levels run from low to high. Rules cut them at thresholds."))


class DatasetSchema(Schema):
    id = text()
    name = text(nullable=True)
    created_at = moment()
    rows = count()
    columns = many(ColumnSchema)
    concepts = mapping("The clinical concepts recognised, in the form that a job's `concepts` takes.")
    reading = mapping("How the file was read. Each choice has a query parameter of the same name.")
    warnings = many(NoticeSchema)
