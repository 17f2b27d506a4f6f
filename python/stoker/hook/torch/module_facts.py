"""What the modules that run during the survey show: inputs, layouts, tables and checkpoints."""

from __future__ import annotations

import re
from collections import Counter
from time import monotonic_ns
from typing import Any, NamedTuple

from ..core.channel import channel
from .batches import as_plain_tensors, is_dense, measure_padding, tensors_in
from .wrapping import backward_pass_id, torch

Place = tuple[Any, ...]

_MOST_TABLES = 64
_MOST_INPUTS_MEASURED = 8


def fields_of(place: Place) -> dict[str, Any]:
    return dict(zip(("file", "line", "function"), place, strict=False))


class _Entry(NamedTuple):
    """The call that takes the batch."""

    module: int
    place: Place
    shapes: list[tuple[int, ...]]


class ModuleFacts:
    def __init__(self, roots: list[Any]) -> None:
        self._names: dict[int, str] = {}
        self._owners: Counter[int] = Counter()  # Of each parameter.
        for root in roots:
            self._name(root, type(root).__name__ if len(roots) > 1 else "")
        self._open: dict[int, int] = {}  # Outermost calls and checkpoints: when each began.
        self._outermost = self._checkpoint = 0
        self._forward_ns = self._checkpoint_ns = 0
        self._checkpoint_at: Place = ()
        # By whether it is in training mode, since an evaluation may leave gradients on.
        self._entries: dict[bool, _Entry] = {}
        self._tokens = 0
        self._convolutions: Counter[bool] = Counter()  # By whether they are channels-last.
        self._tables: dict[int, dict[str, Any]] = {}

    def _name(self, module: Any, path: str) -> None:
        if id(module) in self._names:
            return
        # Repeated blocks are counted together.
        name, kind = re.sub(r"(?<![^.])\d+(?=\.)", "*", path), type(module).__name__
        self._names[id(module)] = (
            re.sub(r"(?<![^.])(\d+)$", lambda it: f"{kind}[{it[1]}]", name) or kind
        )
        self._owners.update(id(each) for _, each in module._parameters.items())
        for name, child in module._modules.items():
            if child is not None:
                self._name(child, f"{path}.{name}" if path else name)

    def enter(self, call: int, module: Any, inputs: Any, place: Place) -> str:
        """Returns the module's name."""
        name = self._names.get(id(module)) or type(module).__name__
        if backward_pass_id() >= 0 or not (self._outermost or torch.is_grad_enabled()):
            return name
        if not self._outermost:
            self._outermost, self._open[call] = call, monotonic_ns()
            self._see_batch(module, inputs, place)
        if isinstance(module, (torch.nn.Conv2d, torch.nn.ConvTranspose2d)):
            operands = [module._parameters.get("weight"), *inputs[0][:1]]
            with as_plain_tensors():
                self._convolutions[any(map(_is_channels_last, operands))] += 1
        elif isinstance(module, (torch.nn.Embedding, torch.nn.EmbeddingBag)):
            with as_plain_tensors():
                self._see_lookup(module, name, inputs, place)
        return name

    def enter_checkpoint(self, call: int, place: Place) -> None:
        if not self._checkpoint and torch.is_grad_enabled() and backward_pass_id() < 0:
            self._checkpoint, self._checkpoint_at, self._open[call] = call, place, monotonic_ns()

    def leave(self, call: int) -> None:
        if call not in self._open:
            return
        length = monotonic_ns() - self._open.pop(call)
        if call == self._checkpoint:
            self._checkpoint = 0
            self._checkpoint_ns += length
        else:
            self._outermost = 0
            self._forward_ns += length

    def _see_batch(self, module: Any, inputs: Any, place: Place) -> None:
        with as_plain_tensors():
            shapes = [each.shape for _, each in tensors_in(inputs) if is_dense(each) and each.dim()]
        if not shapes or not (len(module._modules) or len(module._parameters)):
            return
        is_training = bool(vars(module).get("training"))
        entry = self._entries.setdefault(is_training, _Entry(id(module), place, []))
        if (entry.module, entry.place) == (id(module), place):
            entry.shapes.append(tuple(shapes[0]))
            if len(entry.shapes) <= _MOST_INPUTS_MEASURED:
                measure_padding(inputs, source="model")

    def _see_lookup(self, module: Any, name: str, inputs: Any, place: Place) -> None:
        weight, indices = module._parameters.get("weight"), tensors_in(inputs)
        if not (indices and is_dense(weight) and is_dense(indices[0][1])):
            return
        if weight.requires_grad and not module.sparse and self._owners[id(weight)] <= 1:
            rows, width = weight.shape
            table = {"name": name, "rows": rows, "width": width, "used": 0, **fields_of(place)}
            self._tables.setdefault(id(module), table)["used"] += indices[0][1].numel()
        if indices[0][1].dim() == 2 and isinstance(module, torch.nn.Embedding):
            self._tokens = max(self._tokens, indices[0][1].numel())

    def report(self) -> dict[str, Any]:
        """Notes its lists, and returns the rest as fields."""
        for table in sorted(self._tables.values(), key=lambda each: -each["rows"])[:_MOST_TABLES]:
            channel.note("embedding", **table)
        if self._checkpoint_ns:
            percent = 100 * self._checkpoint_ns // max(self._forward_ns, self._checkpoint_ns)
            channel.note("checkpointing", percent=percent, **fields_of(self._checkpoint_at))
        _, place, shapes = self._entries.get(True) or self._entries.get(False, _Entry(0, (), []))
        return {
            "batches": len(shapes),
            "shapes": len(set(shapes)),
            "rows": shapes[0][0] if shapes and len({each[0] for each in shapes}) == 1 else None,
            "tokens": self._tokens,
            "channels_first": self._convolutions[False],
            "channels_last": self._convolutions[True],
            **fields_of(place),
        }


def _is_channels_last(tensor: Any) -> bool:
    if not is_dense(tensor) or tensor.dim() != 4:
        return False
    _, channels, height, width = tensor.shape
    return bool(tensor.stride(1) == 1 and tensor.stride(3) == channels and height * width > 1)
