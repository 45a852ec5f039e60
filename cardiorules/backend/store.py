"""The store, which holds everything that outlives a process."""

from dataclasses import dataclass

from sqlalchemy import Engine

from cardiorules.backend import private
from cardiorules.backend.database import connect
from cardiorules.backend.disk import Reserve
from cardiorules.backend.objects import Objects
from cardiorules.backend.settings import Settings
from cardiorules.errors import SettingsError


@dataclass(frozen=True)
class Store:
    """The database of records and the storage of tables and rules, with the settings that name them."""

    settings: Settings
    database: Engine
    objects: Objects
    room_for_calls: Reserve
    """What EHR calls write to once the disk is full."""
    room_for_deleting: Reserve

    @classmethod
    def open(cls, settings: Settings) -> "Store":
        """Open the database and the storage that the settings name."""
        _make_embedded_files(settings)
        database_file = private.sqlite_file(settings.database_url)
        room_for_calls = Reserve(database_file, "calls")
        room_for_deleting = Reserve(database_file, "deleting")
        for room in (room_for_calls, room_for_deleting):
            room.release_if_disk_is_full()
        return cls(
            settings=settings,
            database=connect(settings.database_url),
            objects=Objects(settings.storage_url),
            room_for_calls=room_for_calls,
            room_for_deleting=room_for_deleting,
        )

    def keep_room(self) -> None:
        """Set room aside on the database's disk, unless that is nearly full already."""
        self.room_for_deleting.keep()
        self.room_for_calls.keep()


def _make_embedded_files(settings: Settings) -> None:
    for url in (settings.database_url, settings.broker_url):
        if file := private.sqlite_file(url):
            try:
                private.make_sqlite_file(file)
            except OSError as error:
                # A process that has no use for the broker may have no home to write to.
                if url == settings.database_url:
                    raise SettingsError(f"{file} cannot be made ({error.strerror}). Set CARDIORULES_HOME.") from None
