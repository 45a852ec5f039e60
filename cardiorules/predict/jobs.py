"""Reading a job. This is the lowest layer that knows both the algorithms and the classifiers."""

from collections.abc import Mapping
from typing import Any

from cardiorules.miners.registry import ALGORITHMS
from cardiorules.predict.classifiers.registry import CLASSIFIERS
from cardiorules.study.schema import JobReader
from cardiorules.study.spec import Spec

JOB_READER = JobReader(ALGORITHMS, CLASSIFIERS)


def read_job(body: Mapping[str, Any]) -> Spec:
    """Check a job's body, without its `dataset_id`. Raises `InputError`, which names the field and the remedy."""
    return JOB_READER.read(body)
