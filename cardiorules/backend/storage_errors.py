"""The ways in which the storage fails."""


class StorageError(Exception):
    """The storage did not do as asked; it may if asked again. The message is the cause, and holds no secret."""


class StorageFullError(StorageError):
    """The storage has no room for the file."""


class LostFileError(Exception):
    """A record's file is missing, empty or damaged. Asking again will not help."""

    code = "file-lost"

    def __init__(self, path: str, fault: str) -> None:
        """Name the file at `path` and its `fault`, such as "missing"."""
        remedy = "Restore it from a backup, or delete its record and make it again."
        super().__init__(f"The stored file {path} is {fault}. {remedy}")
