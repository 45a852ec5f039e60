"""Files and folders that only the service's user can open, whatever the umask and the mode of the home."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from sqlalchemy import make_url

FILE_MODE = 0o600
FOLDER_MODE = 0o700
_SQLITE_COMPANIONS = ("-wal", "-shm", "-journal")


def restrict(path: Path) -> None:
    """Take away whatever access the group and others have to `path`, if it exists and is ours to change."""
    # A mounted volume may belong to another user, or be read-only.
    with suppress(OSError):
        mode = stat.S_IMODE(path.stat().st_mode)
        if mode & 0o077:
            path.chmod(mode & ~0o077)


def make_file(path: Path) -> None:
    """Make sure that `path` is a private file. One that exists keeps its content."""
    path.parent.mkdir(mode=FOLDER_MODE, parents=True, exist_ok=True)
    # An existing file is not opened: closing it would drop this process's SQLite locks on it.
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, FILE_MODE))
    restrict(path)


def sqlite_file(url: str) -> Path | None:
    """The file of the database or the broker at `url`, or None if that is a server."""
    if not url.startswith(("sqlite:", "sqla+sqlite:")):
        return None
    name = make_url(url.removeprefix("sqla+")).database
    return None if name in (None, "", ":memory:") else Path(name or "")


def make_sqlite_file(path: Path) -> None:
    """Make the SQLite database at `path` private. SQLite gives its mode to each log that it makes beside it."""
    make_file(path)
    for suffix in _SQLITE_COMPANIONS:
        restrict(Path(f"{path}{suffix}"))
