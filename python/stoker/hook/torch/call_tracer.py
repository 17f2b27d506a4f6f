"""Follows a few passes in Python, to learn the user's line and the module behind each operator."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable
from time import monotonic_ns
from types import CodeType, FrameType
from typing import Any, NamedTuple

from ..core.places import is_users
from .module_facts import ModuleFacts
from .wrapping import torch

_MOST_EVENTS = 500_000
_EVENTS_PER_LOOK_AT_CLOCK = 64
_MOST_CONTEXTS = 1500
# A line that runs this often is a Python loop, whose operators would flood the profiler.
_HOT_LINE = 600
# Before 3.11, tracing a frame leaves it a copy of its variables, which would keep a batch alive.
_MAY_TRACE_RUNNING_FRAMES = sys.version_info >= (3, 11)

_next_node: Callable[[], int] = getattr(torch.autograd, "_get_sequence_nr", int)


class Context(NamedTuple):
    file: str | None = None
    line: int | None = None
    function: str | None = None
    module: str | None = None
    layer: str | None = None  # The module's class.
    updates: bool = False


class CallTracer:
    def __init__(
        self,
        facts: ModuleFacts,
        mark: Callable[[int | None], None],
        deadline: int,
        overrun: Callable[[], None],
        fail: Callable[[Exception], None],
    ) -> None:
        """`mark` is given each new context's number, or None where operators do not matter."""
        self.contexts: dict[Context, int] = {Context(): 0}
        self.first_nodes: list[tuple[int, Context]] = []  # Of the autograd graph, in each context.
        self._facts, self._mark, self._deadline, self._overrun = facts, mark, deadline, overrun
        self._fail = fail
        self._context = Context()
        self._marked: int | None = 0
        self._is_on = False
        self._loading = 0
        self._events = 0
        self._visits: Counter[tuple[CodeType, int]] = Counter()
        self._handlers: dict[CodeType, Callable[[FrameType], Any] | None] = {}
        self._outer: dict[int, Context] = {}  # By the id of a frame that has changed the context.

    def start(self) -> None:
        self._is_on = True
        frame: FrameType | None = sys._getframe()
        self._enter(self._at_users_line(frame))
        while frame is not None and _MAY_TRACE_RUNNING_FRAMES:
            if is_users(frame):
                frame.f_trace = self._in_users_code
            frame = frame.f_back
        sys.settrace(self._on_call)

    def stop(self) -> None:
        self._is_on = False
        if sys.gettrace() == self._on_call:
            sys.settrace(None)
        frame: FrameType | None = sys._getframe()
        while frame is not None:
            if getattr(frame.f_trace, "__self__", None) is self:
                frame.f_trace = None
            frame = frame.f_back

    def _enter(self, context: Context) -> None:
        if len(self.contexts) < _MOST_CONTEXTS:
            self.contexts.setdefault(context, len(self.contexts))
        self._context, number = context, self.contexts.get(context, 0)
        if number != self._marked:
            self._marked = number
            self.first_nodes.append((_next_node(), context))
            self._mark(number)

    def _pause(self) -> None:
        if self._marked is not None:
            self._marked = None
            self._mark(None)

    def _at_users_line(self, frame: FrameType | None) -> Context:
        while frame is not None and not is_users(frame):
            frame = frame.f_back
        if frame is None:
            return self._context
        code = frame.f_code
        return Context(code.co_filename, frame.f_lineno, code.co_name, *self._context[3:])

    def _count_event(self) -> None:
        self._events += 1
        if self._events % _EVENTS_PER_LOOK_AT_CLOCK == 0:
            if self._events > _MOST_EVENTS or monotonic_ns() > self._deadline:
                self._overrun()

    def _on_call(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        if self._loading:
            return None
        try:
            code = frame.f_code
            if code not in self._handlers:
                self._handlers[code] = self._handler_for(frame)
            handler = self._handlers[code]
            self._count_event()
            if handler is None or not self._is_on:
                return None
            self._outer[id(frame)] = self._context
            return handler(frame)
        except Exception as error:
            self._fail(error)

    def _handler_for(self, frame: FrameType) -> Callable[[FrameType], Any] | None:
        file, name = frame.f_code.co_filename, frame.f_code.co_name
        if is_users(frame):
            return lambda _: self._in_users_code
        if name == "_call_impl" and file.endswith("torch/nn/modules/module.py"):
            return self._call_module
        if name == "__next__" and file.endswith("torch/utils/data/dataloader.py"):
            return self._call_loader
        if name == "checkpoint" and file.endswith("torch/utils/checkpoint.py"):
            return self._call_checkpoint
        is_update = "/torch/optim/" in file and not file.endswith("optimizer.py")
        return self._call_optimizer if is_update or file.endswith("/clip_grad.py") else None

    def _until_return(self, frame: FrameType, context: Context) -> Any:
        frame.f_trace_lines = False
        self._enter(context)
        return self._in_library

    def _call_module(self, frame: FrameType) -> Any:
        given, context = frame.f_locals, self._at_users_line(frame)
        inputs = given.get("args"), given.get("kwargs")
        name = self._facts.enter(id(frame), given["self"], inputs, context[:3])
        layer = type(given["self"]).__name__
        return self._until_return(frame, Context(*context[:3], name, layer))

    def _call_checkpoint(self, frame: FrameType) -> Any:
        context = self._at_users_line(frame)
        self._facts.enter_checkpoint(id(frame), context[:3])
        return self._until_return(frame, context)

    def _call_optimizer(self, frame: FrameType) -> Any:
        return self._until_return(frame, Context(*self._at_users_line(frame)[:3], updates=True))

    def _call_loader(self, frame: FrameType) -> Any:
        frame.f_trace_lines = False
        self._loading = id(frame)
        self._pause()
        return self._in_library

    def _in_library(self, frame: FrameType, event: str, _argument: Any) -> Any:
        if event == "return" and self._is_on:
            try:
                self._loading = 0
                self._facts.leave(id(frame))
                self._enter(self._outer.pop(id(frame), self._context))
            except Exception as error:
                self._fail(error)
        return self._in_library

    def _in_users_code(self, frame: FrameType, event: str, _argument: Any) -> Any:
        if not self._is_on:
            return None
        try:
            if event == "line":
                code, line = frame.f_code, frame.f_lineno
                self._visits[code, line] += 1
                if self._visits[code, line] > _HOT_LINE and not self._context.module:
                    self._pause()
                else:
                    self._enter(Context(code.co_filename, line, code.co_name, *self._context[3:5]))
                self._count_event()
            elif event == "return":
                outer = self._outer.pop(id(frame), self._context)
                if self._marked is not None:
                    self._enter(outer)
        except Exception as error:
            self._fail(error)
        return self._in_users_code if self._is_on else None
