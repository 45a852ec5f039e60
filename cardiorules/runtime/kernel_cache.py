"""A folder for compiled kernels, where neither the installation nor the user's home can be written to."""

import logging
import os
import stat
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

log = logging.getLogger(__name__)


@cache
def spare_folder() -> Path | None:
    """Return a temporary folder that only this user can change. If there is none, warn and return None."""
    with suppress(OSError):
        folder = Path(tempfile.gettempdir(), f"cardiorules-kernels-{os.geteuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        # The cache holds code that is run, and another user could have made a folder of this name.
        status = folder.lstat()
        is_private = stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and not status.st_mode & 0o077
        if is_private and os.access(folder, os.W_OK):
            return folder
    log.warning("Kernels are compiled again in every process. Set NUMBA_CACHE_DIR to a folder that can be written to.")
    return None
