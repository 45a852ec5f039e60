"""The store, which holds everything that outlives a process."""

from dataclasses import dataclass

from sqlalchemy import Engine

from cardiorules.backend.database import connect
from cardiorules.backend.objects import Objects
from cardiorules.backend.settings import Settings


@dataclass(frozen=True)
class Store:
    """The database of records and the storage of tables and rules, with the settings that name them."""

    settings: Settings
    database: Engine
    objects: Objects

    @classmethod
    def open(cls, settings: Settings) -> "Store":
        """Open the database and the storage that the settings name."""
        return cls(settings, connect(settings.database_url), Objects(settings.storage_url))
