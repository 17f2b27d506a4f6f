"""Lists the operators in an autograd graph, with their shapes. It needs no profiler."""

from __future__ import annotations

import bisect
import math
from collections import Counter
from typing import Any

from ..core.channel import channel
from .call_tracer import Context

_MOST_NODES = 30_000
_MOST_GROUPS = 500
_NODES_MEASURED = 100


def nodes_behind(outputs: Any, most: int = _MOST_NODES) -> list[Any]:
    """Saved tensors are left alone, since reading one can set off a recomputation."""
    outputs = outputs if isinstance(outputs, (tuple, list)) else [outputs]
    pending = [getattr(each, "grad_fn", None) for each in outputs]
    seen: dict[Any, None] = {}
    while pending and len(seen) < most:
        node = pending.pop()
        if node is not None and node not in seen:
            seen[node] = None
            pending += (each for each, _ in node.next_functions)
    return list(seen)


def is_parameter(node: Any) -> bool:
    return type(node).__name__ == "AccumulateGrad"


def _output_of(node: Any, index: int = 0) -> tuple[str, tuple[int, ...]]:
    try:
        known = node._input_metadata[index]
        return str(known.dtype), tuple(map(int, known.shape))
    except Exception:
        return "", ()  # It needs no gradient, is nested, or this PyTorch is older than 2.2.


def _is_weight(node: Any) -> bool:
    """A parameter, perhaps cast and transposed."""
    for _ in range(2):
        if node is not None and len(node.next_functions) == 1:
            node = node.next_functions[0][0]
    return is_parameter(node)


def usual_activation(outputs: Any) -> int:
    """The median number of elements among the last results before the loss, or 0."""
    nodes = nodes_behind(outputs, _NODES_MEASURED)
    shapes = (_output_of(node)[1] for node in nodes if not _is_weight(node))
    sizes = sorted(math.prod(shape) for shape in shapes if shape)
    return sizes[len(sizes) // 2] if sizes else 0


def _text(operand: tuple[str, tuple[int, ...]]) -> str:
    return operand[0].removeprefix("torch.") + ":" + "x".join(map(str, operand[1]))


class GraphOperators:
    def __init__(self) -> None:
        self._calls: Counter[tuple[Any, ...]] = Counter()

    def add(self, outputs: Any, first_nodes: list[tuple[int, Context]]) -> None:
        numbers = [number for number, _ in first_nodes]
        for node in nodes_behind(outputs):
            if is_parameter(node):
                continue
            place = bisect.bisect_right(numbers, getattr(node, "_sequence_nr", int)()) - 1
            inputs = node.next_functions[:4]
            self._calls[
                type(node).__name__,
                next((type(each).__name__ for each, _ in inputs if each is not None), None),
                tuple(_output_of(*each) for each in inputs),
                _output_of(node),
                first_nodes[place][1] if place >= 0 else Context(),
            ] += 1

    def report(self) -> None:
        def weight(entry: tuple[tuple[Any, ...], int]) -> int:
            (_, _, operands, output, _), calls = entry
            return calls * sum(math.prod(shape) for _, shape in (*operands, output))

        for key, calls in sorted(self._calls.items(), key=weight, reverse=True)[:_MOST_GROUPS]:
            name, after, operands, output, context = key
            channel.note(
                "operator",
                name=name,
                after=after,
                operands=" ".join(map(_text, operands)),
                output=_text(output),
                calls=calls,
                **context._asdict(),
            )
