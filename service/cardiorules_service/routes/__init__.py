"""The routes, a module a resource."""

from cardiorules_service.routes import (
    cds,
    comparisons,
    datasets,
    fhir,
    jobs,
    keys,
    matches,
    operations,
    publications,
    rulesets,
    scores,
)

BLUEPRINTS = [
    module.routes
    for module in (datasets, jobs, rulesets, comparisons, scores, matches, publications, cds, fhir, keys, operations)
]
