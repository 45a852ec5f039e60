"""The routes, with a module for each resource. A view's docstring is published in the OpenAPI contract."""

from cardiorules_service.routes import (
    capabilities,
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
    usage,
)

BLUEPRINTS = [
    module.routes
    for module in (
        datasets,
        jobs,
        rulesets,
        comparisons,
        scores,
        matches,
        publications,
        usage,
        cds,
        fhir,
        capabilities,
        keys,
        operations,
    )
]
