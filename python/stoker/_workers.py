"""Runs tasks in forked processes that share no file offset or connection with their parent."""

import fcntl
import multiprocessing
import multiprocessing.connection
import os
import signal
import socket
import stat
import sys
import traceback
from collections.abc import Callable, Generator, Iterable
from typing import Any, TypeVar

from stoker._items import ItemError
from stoker._native import Error
from stoker.hook.core.own_offsets import open_descriptors, reopen_inherited_files

POLL_SECONDS = 0.05

Result = TypeVar("Result")
Count = Callable[[int], None]
Work = Callable[[int, Count], Result]


class NeedsOneProcess(Exception):
    """Workers do not get the items that their parent would."""

    def __init__(self, reason: str, failed_item: int | None = None) -> None:
        super().__init__(reason)
        self.failed_item = failed_item


def run_tasks(
    work: Work[Result], tasks: Iterable[int], workers: int, count: Count
) -> Generator[tuple[int, Result], None, None]:
    """Yields each task with its result as it ends. A task is drawn only when a worker is free.

    What `work` counts is passed on to `count`. Closing the generator ends the workers.
    """
    if workers == 0:
        for task in tasks:
            yield task, work(task, count)
        return
    left = iter(tasks)
    started: list[_Worker] = []
    try:
        while len(started) < workers and (first := next(left, None)) is not None:
            started.append(_Worker(work))
            started[-1].give(first)
        while busy := [worker for worker in started if worker.task is not None]:
            multiprocessing.connection.wait([worker.pipe for worker in busy], POLL_SECONDS)
            for worker in busy:
                count(worker.take_count())
                if worker.task is not None and (worker.pipe.poll() or not worker.is_alive()):
                    yield worker.task, worker.take_result()
                    worker.give(next(left, None))
    finally:
        for worker in started:
            worker.end()


class _Worker:
    def __init__(self, work: Work[Any]) -> None:
        # A fork lets any data set work, be it picklable or not, and needs no main guard.
        context = multiprocessing.get_context("fork")
        inherited = open_descriptors()
        self.task: int | None = None
        self._counted = context.RawValue("Q")
        self._taken = 0
        self.pipe, its_end = context.Pipe()
        self._process = context.Process(
            target=self._serve, args=(work, its_end, inherited, os.getpid())
        )
        self._process.start()
        its_end.close()

    def is_alive(self) -> bool:
        return self._process.is_alive()

    def give(self, task: int | None) -> None:
        """None lets it end."""
        self.task = task
        try:
            self.pipe.send(task)
        except OSError:
            raise self._death() from None

    def take_count(self) -> int:
        before, self._taken = self._taken, self._counted.value
        return int(self._taken - before)

    def take_result(self) -> Any:
        if not self.pipe.poll():
            raise self._death()
        try:
            result, failure, item = self.pipe.recv()
        except (EOFError, OSError):
            raise self._death() from None
        if item is not None:
            raise NeedsOneProcess(f"a worker failed on {failure}", item)
        if failure:
            raise Error(failure)
        return result

    def end(self) -> None:
        if self.task is not None:
            self._process.kill()
        self.pipe.close()
        self._process.join()

    def _death(self) -> Exception:
        self._process.join()
        if self._process.exitcode == -signal.SIGIO:
            return NeedsOneProcess(
                "the data set uses a socket or pipe that was open before the workers started, and "
                "they would get each other's answers (open it on first use instead)"
            )
        return Error(f"a worker died with status {self._process.exitcode}; call again to resume")

    def _serve(
        self, work: Work[Any], pipe: Any, inherited: dict[int, os.stat_result], parent: int
    ) -> None:
        def count(items: int) -> None:
            self._counted.value += items
            if os.getppid() != parent:
                os._exit(1)

        self.pipe.close()
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent takes Ctrl-C, and ends workers.
        reopen_inherited_files()
        _die_on_writing_to(inherited)
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)  # Its thread pool does not survive a fork.
        try:
            while (task := pipe.recv()) is not None:
                pipe.send(_attempt(work, task, count))
        except (EOFError, OSError):  # The parent is gone.
            return


def _attempt(work: Work[Any], task: int, count: Count) -> tuple[Any, str, int | None]:
    try:
        return work(task, count), "", None
    except ItemError as error:
        return None, str(error), error.index
    except Error as error:
        return None, str(error), None
    except Exception as error:
        return None, f"{error}\n\nIn the worker:\n{traceback.format_exc()}", None


def _die_on_writing_to(inherited: dict[int, os.stat_result]) -> None:
    """Replaces the parent's sockets and pipes with a socket that raises SIGIO when written to.

    Merely closing them would not do: a data set may catch the error, and give a substitute item.
    """
    current = open_descriptors()
    outputs = [current[each] for each in (1, 2) if each in current]
    decoy, alarm = socket.socketpair()
    alarm.shutdown(socket.SHUT_WR)
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(alarm, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(alarm, fcntl.F_SETFL, os.O_ASYNC)
    for descriptor, status in current.items():
        if (
            (stat.S_ISSOCK(status.st_mode) or stat.S_ISFIFO(status.st_mode))
            and descriptor in inherited
            and os.path.samestat(status, inherited[descriptor])
            and not any(os.path.samestat(status, each) for each in outputs)
        ):
            os.dup2(decoy.fileno(), descriptor, inheritable=os.get_inheritable(descriptor))
    decoy.detach()
    alarm.detach()
