"""Parquet files through pyarrow: what they hold, and one column of a row group at a time."""

import contextlib
import functools
import importlib
import json
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from stoker.helper import arrow_columns, objects

_LARGEST_COLUMN = 4_000_000_000
# A row group takes several times its size while it is decoded.
_decoders = ThreadPoolExecutor(3)
_MAGIC = {
    "image": re.compile(rb"\xff\xd8\xff|\x89PNG|RIFF....WEBP", re.DOTALL),
    "audio": re.compile(rb"RIFF....WAVE|fLaC|OggS|ID3[\x02-\x04]", re.DOTALL),
}


def _library() -> Any:
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Its own keeps what is freed.
    try:
        return importlib.import_module("pyarrow.parquet")
    except ImportError as error:
        raise objects.Refusal("Parquet needs pyarrow: pip install 'stoker[parquet]'") from error


def _version_of(path: str) -> str:
    if "://" in path:
        return "{size} {version}".format(**objects.stat(path))
    status = os.stat(path)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ino}"


@contextlib.contextmanager
def _opened(path: str, version: str, metadata: Any = None) -> Iterator[Any]:
    is_remote = "://" in path
    try:
        with (
            objects.system_of(path).open(path, cache_type="none")
            if is_remote
            else open(path, "rb") as file
        ):
            yield _library().ParquetFile(
                file, metadata=metadata, pre_buffer=is_remote, page_checksum_verification=True
            )
    finally:
        if _version_of(path) != version:
            raise objects.Refusal(
                "has changed since it was opened; make a new Loader to read it as it is now"
            )


@functools.lru_cache(maxsize=64)
def _metadata(path: str, version: str) -> Any:
    with _opened(path, version) as file:
        return file.metadata


def _features(schema: Any) -> dict[str, Any]:
    """What Hugging Face's `datasets` says of each column."""
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = described.get("info", {}).get("features") or {}
    return {name: each for name, each in features.items() if isinstance(each, dict)}


def _kind_of_files(file: Any, column: arrow_columns.Column, feature: dict[str, Any]) -> str:
    if feature.get("_type") in ("Image", "Audio"):
        return str(feature["_type"].lower())
    for rows in file.iter_batches(16, columns=[column.path[0]], use_threads=False):
        first = next(filter(None, column.files_in(column.values_in(rows), None)), b"")
        return next((kind for kind, magic in _MAGIC.items() if magic.match(first)), "bytes")
    return "bytes"


def _decoded_bytes(group: Any, name: str | None = None) -> int:
    """At least; a page that refers to a dictionary grows when it is decoded."""
    chunks = (group.column(number) for number in range(group.num_columns))
    return sum(
        max(chunk.total_uncompressed_size, 4 * chunk.num_values)
        for chunk in chunks
        if name is None or f"{chunk.path_in_schema}.".startswith(f"{name}.")
    )


def _outline(path: str) -> dict[str, Any]:
    version = _version_of(path)
    metadata = _metadata(path, version)
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    columns = []
    with _opened(path, version, metadata) as file:
        features = _features(file.schema_arrow)
        for name, each in arrow_columns.columns_of(file.schema_arrow).items():
            kind = (
                _kind_of_files(file, each, features.get(name, {}))
                if each.kind == "bytes"
                else each.kind
            )
            columns.append(
                {"name": name, "kind": kind, "type": each.type_name, "lists": each.depth > 0}
            )
    labels = [
        {"field": name, "classes": [str(one) for one in each["names"]]}
        for name, each in sorted(features.items(), key=lambda named: named[0] != "label")
        if each.get("_type") == "ClassLabel"
        and each.get("names")
        and name in file.schema_arrow.names
    ]
    return {
        "version": version,
        "columns": columns,
        "groups": [group.num_rows for group in groups],
        "bytes": sum(map(_decoded_bytes, groups)),
        "labels": labels,
    }


def _column(path: str, version: str, group: int, name: str) -> tuple[Any, ...]:
    metadata = _metadata(path, version)
    with _opened(path, version, metadata) as file:
        wanted = arrow_columns.columns_of(file.schema_arrow)[name]
        if _decoded_bytes(metadata.row_group(group), wanted.path[0]) > _LARGEST_COLUMN:
            raise objects.Refusal(
                f"is past the limit of {_LARGEST_COLUMN} bytes in a row group; write smaller ones"
            )
        rows = file.read_row_group(group, [wanted.path[0]], use_threads=False)
    return wanted.encoded(wanted.values_in(rows), None if "://" in path else os.path.dirname(path))


def outline(path: str) -> dict[str, Any]:
    return objects.with_retries(lambda: _outline(path)) if "://" in path else _outline(path)


def column(path: str, *which: Any) -> tuple[Any, ...]:
    def decode() -> tuple[Any, ...]:
        return _decoders.submit(_column, path, *which).result()

    return objects.with_retries(decode) if "://" in path else decode()
