"""The services, as discovery lists them."""

from collections.abc import Collection

from cardiorules.backend.publications import Running
from cardiorules.runtime.values import Json
from cardiorules_service.cds.gathering import USAGE
from cardiorules_service.cds.prefetch import prefetch_for
from cardiorules_service.context import site_codes

RISK_SERVICE = "framingham-risk"
RISK_TITLE = "Framingham risk"


def describe_risk_service() -> Json:
    """The built-in service, which gives the risk alone."""
    description = "The ten-year Framingham risk of a first cardiovascular event, with the values behind it."
    return _describe(RISK_SERVICE, RISK_TITLE, description, concepts=())


def describe_publication(publication: Running) -> Json:
    """The service of a publication's version in force. It also asks for what a version on trial needs."""
    published = publication.in_force.description
    concepts = {concept for version in publication.versions for concept in version.description["concepts"]}
    description = f"Mined rules about {published['outcome']}. For: {published['population']['description']}"
    return _describe(publication.in_force.name, published["title"], description, concepts)


def _describe(service_id: str, title: str, description: str, concepts: Collection[str]) -> Json:
    return {
        "hook": "patient-view",
        "id": service_id,
        "title": title,
        "description": description,
        "prefetch": prefetch_for(concepts, site_codes()),
        "usageRequirements": USAGE,
    }
