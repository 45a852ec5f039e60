"""Loading the terminology."""

from functools import cache
from pathlib import Path

from cardiorules.clinical.terminology.lookup import Terminology, with_additions


@cache
def load_terminology(site_file: Path | None) -> Terminology:
    """The built-in terminology, with what a site's file adds."""
    return with_additions(site_file)
