"""Writing a user's file, so that an interruption leaves no half of it that could pass for the whole."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def written_whole(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """An open file that takes the place of `path`, with its mode, once the block has ended without an error."""
    target = Path(path).resolve()
    is_replaceable = os.access(target.parent, os.W_OK) and (target.is_file() or not target.exists())
    if not is_replaceable:
        # Such as a pipe, or a file in a folder of somebody else's.
        with Path(path).open("wb") as file:
            yield file
        return

    unfinished = target.with_name(f"{uuid.uuid4().hex}.part")
    try:
        with unfinished.open("xb") as file:
            if target.exists():
                shutil.copymode(target, unfinished)
            yield file
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)
