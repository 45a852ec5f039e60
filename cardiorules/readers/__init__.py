"""Readers turn a file, as people save it, into a typed frame.

A file that cannot be read beyond doubt is refused, with an error that names the cause and the option that settles it.
"""

from cardiorules.readers.options import ReadOptions
from cardiorules.readers.read import read_table, table_of
from cardiorules.readers.reading import Reading

__all__ = ["ReadOptions", "Reading", "read_table", "table_of"]
