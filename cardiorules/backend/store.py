"""Everything that outlives a process: records in SQL, tables and rules as objects, and the wake-up calls."""

from dataclasses import dataclass

from sqlalchemy import Engine

from cardiorules.backend.database import connect
from cardiorules.backend.objects import Objects
from cardiorules.backend.settings import Settings


@dataclass(frozen=True)
class Store:
    settings: Settings
    database: Engine
    objects: Objects

    @classmethod
    def open(cls, settings: Settings) -> "Store":
        return cls(settings, connect(settings.database_url), Objects(settings.storage_url))
