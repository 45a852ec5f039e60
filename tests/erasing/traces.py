"""Looking for a text in every byte that a service keeps, compressed or not."""

import io

import polars as pl
from sqlalchemy import text


def readable(name, data):
    """A file's bytes, and for Parquet also its cells and metadata."""
    if not name.endswith(".parquet"):
        return data
    cells = pl.read_parquet(data).write_ndjson()
    return data + f"{cells}{pl.read_parquet_metadata(io.BytesIO(data))}".encode()


def kept_bytes(api, servers=None):
    """Everything in the home and the storage, by name. With `servers`, also PostgreSQL's own files and its log."""
    kept = {str(path): path.read_bytes() for path in api.store.settings.home.rglob("*") if path.is_file()}
    kept |= {path: api.store.objects.get(path) for path in api.stored_objects()}
    if servers:
        with api.store.database.connect() as connection:
            connection.execute(text("CHECKPOINT"))
            number = connection.scalar(text("SELECT oid FROM pg_database WHERE datname = current_database()"))
        data = servers.postgres.folder / "data"
        files = [*(data / "base" / str(number)).iterdir(), *(data / "pg_wal").glob("0*")]
        kept |= {str(path): path.read_bytes() for path in files}
    return {name: readable(name, data) for name, data in kept.items()}


def traces(api, marker, servers=None):
    """Each place that has the marker, in any case, with the bytes around it."""
    found = {}
    for name, data in kept_bytes(api, servers).items():
        position = data.lower().find(marker.lower().encode())
        if position >= 0:
            found[name] = data[max(position - 100, 0) : position + 60]
    return found
