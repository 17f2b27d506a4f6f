"""Which loading code can run outside a worker, checked against running it there."""

import pytest
import torch
from stoker.hook.worker_info import assumes_a_worker
from torch.utils.data import get_worker_info


class Needs:
    def reads_at_once(self):
        return torch.utils.data.get_worker_info().id

    def reads_from_a_variable(self):
        worker = get_worker_info()
        return range(worker.id, 8, worker.num_workers)

    def reads_from_a_member(self):
        self.worker = get_worker_info()
        return self.worker.id

    def tests_only_a_field(self):
        worker: object = get_worker_info()
        if worker.id == 0:
            return 1
        return 2

    def asserts(self):
        assert get_worker_info() is not None

    def raises(self):
        if get_worker_info() is None:
            raise RuntimeError("needs workers")


class Bears:
    def branches(self):
        """A string at
the margin."""  # fmt: skip
        worker = get_worker_info()
        if worker is None:
            return 0
        return worker.id

    def chooses(self):
        return get_worker_info().id if get_worker_info() else 0

    def names_in_the_test(self):
        if (worker := get_worker_info()) is not None:
            return worker.id
        return 0

    def short_circuits(self):
        worker = get_worker_info()
        return worker and worker.id

    def gives_a_default(self):
        return getattr(get_worker_info(), "id", 0)


def methods_of(kind):
    return [value for name, value in vars(kind).items() if not name.startswith("_")]


@pytest.mark.parametrize("method", methods_of(Needs))
def test_code_that_fails_outside_a_worker_is_found(method):
    with pytest.raises((AttributeError, AssertionError, RuntimeError)):
        method(Needs())
    assert assumes_a_worker(method)


@pytest.mark.parametrize("method", methods_of(Bears))
def test_code_that_bears_having_no_worker_is_let_through(method):
    assert not method(Bears())
    assert not assumes_a_worker(method)


def test_code_without_source_is_taken_to_need_a_worker():
    code = Bears.chooses.__code__.replace(co_filename="<gone>")
    assert assumes_a_worker(type(Bears.chooses)(code, {}))
