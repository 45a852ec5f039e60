"""The result of a comparison."""

from marshmallow import Schema

from cardiorules_service.schemas.common import many, number, one, text
from cardiorules_service.schemas.jobs import JobSchema


class SpreadSchema(Schema):
    """Over the folds."""

    mean = number()
    sd = number()


class ClassifierFiguresSchema(Schema):
    label = text()
    accuracy = one(SpreadSchema, nullable=True)
    sensitivity = one(SpreadSchema, nullable=True)
    specificity = one(SpreadSchema, nullable=True)
    auc = one(SpreadSchema, nullable=True)
    brier = one(SpreadSchema, nullable=True)
    rules = one(SpreadSchema, nullable=True)
    seconds = one(SpreadSchema, nullable=True)


class PairTestSchema(Schema):
    figure = text()
    first = text()
    second = text()
    difference = number("The first less the second.")
    t = number("Corrected for the overlap of training rows.")
    t_p = number("Two-sided.")
    t_p_adjusted = number("By Holm, over this figure's pairs.")
    wilcoxon_p = number("It takes the folds as independent, which they are not, so it is too small.")


class DatasetResultSchema(Schema):
    dataset_id = text()
    classifiers = many(ClassifierFiguresSchema, "`framingham` is absent where it does not apply.")
    pairs = many(PairTestSchema)


class RankSchema(Schema):
    label = text()
    mean_rank = number("1 is best.")
    dunn_p_adjusted = number("Against the control.")
    wilcoxon_p = number("Against the control, over the datasets.")


class AcrossDatasetsSchema(Schema):
    figure = text()
    friedman_chi_square = number("null for fewer than three classifiers.")
    friedman_p = number()
    control = text()
    critical_difference = number("Of mean ranks, by Bonferroni-Dunn at 0.05.")
    classifiers = many(RankSchema)


class ComparisonResultSchema(Schema):
    datasets = many(DatasetResultSchema)
    across = many(AcrossDatasetsSchema, "For two datasets or more.")


class ComparisonSchema(JobSchema):
    result = one(ComparisonResultSchema, nullable=True)
