"""Arrow's columns as fields, in the layout that src/data/records/parquet_files.cc reads."""

import importlib
import json
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from stoker.helper.objects import Refusal

_DEEPEST_NESTING = 16


def _arrow() -> Any:
    return importlib.import_module("pyarrow")


def _is(kind: Any, *names: str) -> bool:
    return any(getattr(_arrow().types, f"is_{name}")(kind) for name in names)


def _plain_type(kind: Any) -> Any:
    kind = getattr(kind, "storage_type", kind)
    return kind.value_type if _is(kind, "dictionary") else kind


def _plain(values: Any) -> Any:
    values = values.combine_chunks() if hasattr(values, "chunks") else values
    values = getattr(values, "storage", values)
    return values.dictionary_decode() if _is(values.type, "dictionary") else values


@dataclass
class Column:
    path: tuple[str, ...]  # Through structs.
    kind: str
    type_name: str = "uint8"
    depth: int = 0  # Of lists.
    tensor_shape: tuple[int, ...] = ()

    def values_in(self, rows: Any) -> Any:
        values = _plain(rows.column(self.path[0]))
        for name in self.path[1:]:
            values = _plain(values.flatten()[values.type.get_field_index(name)])
        return values

    def files_in(self, values: Any, folder: str | None) -> list[bytes | None]:
        """Hugging Face stores a file as its bytes or, if they were not embedded, as its path."""
        files = []
        for cell in values.to_pylist():
            if (
                isinstance(cell, dict)
                and cell["bytes"] is None
                and cell["path"]
                and folder is not None
            ):
                beside = os.path.join(folder, cell["path"])
                path = beside if os.path.exists(beside) else cell["path"]
                if not os.path.isfile(path):
                    raise Refusal(f"names the file {path}, which is not there")
                with open(path, "rb") as file:
                    cell = file.read()
            files.append(cell["bytes"] if isinstance(cell, dict) else cell)
        return files

    def encoded(self, values: Any, folder: str | None) -> tuple[Any, ...]:
        shape: list[int] = []
        if self.kind == "array":
            ends, shape, data = self._numbers(values)
        else:
            values = self._byte_strings(values, folder).cast(_arrow().large_binary())
            _, offsets, buffer = values.buffers()
            bounds = np.frombuffer(offsets, np.int64)[values.offset :][: len(values) + 1]
            ends, data = bounds[1:] - bounds[0], memoryview(buffer or b"")[bounds[0] : bounds[-1]]
        ends = np.where(np.asarray(values.is_null()), ~ends, ends)
        return np.concatenate([[len(values)], ends, [len(shape), *shape]]).astype(np.int64), data

    def _byte_strings(self, values: Any, folder: str | None) -> Any:
        arrow = _arrow()
        if self.kind == "bytes" and _is(values.type, "struct"):
            embedded = values.flatten()[values.type.get_field_index("bytes")]
            return (
                arrow.array(self.files_in(values, folder), arrow.large_binary())
                if embedded.null_count
                else embedded
            )
        if self.kind == "bytes" or _is(values.type, "string", "large_string", "string_view"):
            return values
        if not arrow.types.is_nested(values.type):
            return values.cast(arrow.large_string())
        texts = [
            None if cell is None else json.dumps(cell, ensure_ascii=False, default=str)
            for cell in values.to_pylist()
        ]
        return arrow.array(texts, arrow.large_string())

    def _numbers(self, values: Any) -> tuple[Any, list[int], Any]:
        lengths = []
        if not self.depth:
            counts = np.asarray(values.is_valid(), np.int64)
            values = values.drop_null()
        for _ in range(self.depth):
            lengths.append(
                np.asarray(
                    importlib.import_module("pyarrow.compute")
                    .list_value_length(values)
                    .fill_null(0),
                    np.int64,
                )
            )
            values = _plain(values.flatten())
            if values.null_count:
                raise Refusal("has a list that holds a null")
        if any(inner.size and inner.min() != inner.max() for inner in lengths[1:]):
            raise Refusal(
                "has lists of lists that differ in length, which no tensor can hold; "
                "leave it out with fields="
            )
        shape = [int(inner[0]) if inner.size else 0 for inner in lengths[1:]]
        numbers = np.ascontiguousarray(values.to_numpy(zero_copy_only=False), self.type_name)
        if self.depth:
            counts = lengths[0] * int(np.prod(shape))
        return (
            np.cumsum(counts) * numbers.itemsize,
            [*self.tensor_shape[1:]] or shape,
            numbers.view(np.uint8),
        )


def _columns_in(path: tuple[str, ...], declared: Any) -> list[Column]:
    kind = _plain_type(declared)
    if len(path) > _DEEPEST_NESTING:
        raise Refusal(f"column {path[0]} is nested more than {_DEEPEST_NESTING} deep")
    if _is(kind, "struct"):
        if {field.name for field in kind} == {"bytes", "path"}:
            return [Column(path, "bytes")]
        return [each for field in kind for each in _columns_in((*path, field.name), field.type)]
    if _is(kind, "binary", "large_binary", "fixed_size_binary", "binary_view"):
        return [Column(path, "bytes")]
    if _is(kind, "null"):
        return []
    depth = 0
    while _is(kind, "list", "large_list", "fixed_size_list"):
        kind, depth = _plain_type(kind.value_type), depth + 1
    if not _is(kind, "integer", "floating", "boolean"):
        return [Column(path, "text")]
    is_tensor = isinstance(declared, _arrow().FixedShapeTensorType)
    type_name = {"halffloat": "float16", "float": "float32", "double": "float64"}.get(
        str(kind), str(kind)
    )
    return [Column(path, "array", type_name, depth, tuple(declared.shape) if is_tensor else ())]


def columns_of(schema: Any) -> dict[str, Column]:
    """By field name. What is no number, text or file comes as text: nested values as JSON."""
    found = [
        each
        for field in schema
        if not field.name.startswith("__index_level_")
        for each in _columns_in((field.name,), field.type)
    ]
    by_name = {".".join(each.path): each for each in found}
    if len(by_name) < len(found):
        raise Refusal("has two columns of one name")
    return by_name
