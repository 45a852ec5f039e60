"""The services, as discovery lists them."""

from collections.abc import Collection

from cardiorules.backend.records import Row
from cardiorules.runtime.values import Json
from cardiorules_service.cds.gathering import USAGE
from cardiorules_service.cds.prefetch import prefetch_for
from cardiorules_service.context import site_codes

RISK_SERVICE = "framingham-risk"


def describe_risk_service() -> Json:
    """The built-in service, which gives the risk alone."""
    description = "The ten-year Framingham risk of a first cardiovascular event, with the values behind it."
    return _describe(RISK_SERVICE, "Framingham risk", description, concepts=())


def describe_publication(publication: Row) -> Json:
    """The service of a publication's current version."""
    published = publication.description
    description = f"Mined rules about {published['outcome']}. For: {published['population']['description']}"
    return _describe(publication.name, published["title"], description, published["concepts"])


def _describe(service_id: str, title: str, description: str, concepts: Collection[str]) -> Json:
    return {
        "hook": "patient-view",
        "id": service_id,
        "title": title,
        "description": description,
        "prefetch": prefetch_for(concepts, site_codes()),
        "usageRequirements": USAGE,
    }
