"""The hook understands the ways in which people write training loops."""

import collections

import pytest
from support.jobs import JOB_PYTHON
from support.recordings import read_samples, threads_that_took_batches


@pytest.mark.alone
@pytest.mark.parametrize(
    "method", ["fork", "forkserver", pytest.param("spawn", marks=pytest.mark.slow)]
)
def test_workers_are_timed_and_sampled_however_they_start(work, method):
    report = work.diagnose(
        f"""
        class Slow(Dataset):
            def __len__(self):
                return 40_000
            def __getitem__(self, index):
                end = time.monotonic() + 0.01
                while time.monotonic() < end: sum(range(1000))
                return torch.ones(8)
        def collate(items):
            time.sleep(0.005)
            return torch.stack(items)
        if __name__ == "__main__":
            model, optimizer = small()
            loader = DataLoader(Slow(), 4, num_workers=1, collate_fn=collate,
                                multiprocessing_context="{method}")
            for step, x in zip(range(40), loader):
                learn(model, optimizer, x)
        """
    )
    (loader,), finding = report["loaders"], report["findings"][0]
    assert (finding["cause"], finding["where"]["line"]) == ("slow-item", work.line_of("while time"))
    assert finding["where"]["text"].startswith("while time.monotonic()")
    assert loader["item_ms"] >= 10
    assert loader["collate_ms"] >= 5
    assert (loader["batch_size"], loader["num_workers"], loader["batches_per_epoch"]) == (
        4,
        1,
        10_000,
    )
    assert loader["where"]["line"] == work.line_of("loader = DataLoader")
    assert report["epoch_s"] == pytest.approx(report["steps"]["mean_ms"] * 10, rel=0.001)
    assert report == work.report_from_recording()


@pytest.mark.alone
def test_short_lived_workers_are_caught(work):
    report = work.diagnose(
        """
        class Slow(Dataset):
            def __len__(self):
                return 1000
            def __getitem__(self, index):
                time.sleep(0.04)
                return torch.ones(8)
        model, optimizer = small()
        loader = DataLoader(Slow(), 1, num_workers=1)
        for step in range(20):
            learn(model, optimizer, next(iter(loader)))
        """
    )
    samples = read_samples(work.folder / "run")
    workers = collections.Counter(
        s.pid
        for s in samples
        if s.stack[-1].file.endswith("job.py") and s.stack[-1].function == "__getitem__"
    )
    assert len(workers) == report["steps"]["count"] == 20
    restart = next(f for f in report["findings"] if f["cause"] == "worker-restart")
    assert restart["where"]["line"] == work.line_of("next(iter(loader))")


def test_accumulation_skipped_updates_validation_and_frozen_layers(work):
    report = work.diagnose(
        """
        model = nn.Sequential()
        model.add_module("backbone", nn.Linear(8, 2000).requires_grad_(False))
        model.add_module("head", nn.Linear(2000, 500))
        optimizer = torch.optim.SGD(model.head.parameters(), lr=0.001)
        scaler = torch.amp.GradScaler("cpu")
        class Stream(IterableDataset):
            def __iter__(self):
                return iter(torch.ones(24 * 16, 8))
        for epoch in range(5):
            for index, x in enumerate(DataLoader(Stream(), batch_size=16)):
                overflow = float("inf") if index == 7 else 1
                scaler.scale(model(x).mean() * overflow).backward()
                if index % 3 == 2:
                    scaler.step(optimizer)
                    scaler.update()
                    optimizer.zero_grad()
            with torch.no_grad():
                for x in DataLoader(torch.ones(50, 8), batch_size=5):
                    time.sleep(0.01)
        """
    )
    assert (report["steps"]["count"], report["steps"]["batches_per_step"]) == (40, 3)
    assert report["ledger_ms"]["evaluation"] >= 0.9 * 100 / 8
    roles = [(each["role"], each["batches_per_epoch"]) for each in report["loaders"]]
    assert roles == [("training", 24), ("evaluation", 10)]
    assert (report["model"]["parameters"], report["model"]["trainable"]) == (1_018_500, 1_000_500)
    modules = {each["name"]: each["trainable"] for each in report["model"]["modules"]}
    assert modules == {"head": 1_000_500, "backbone": 0}


@pytest.mark.alone
def test_a_closure_inside_the_optimizer_is_not_the_optimizers_time(work):
    report = work.diagnose(
        """
        import copy
        model = copy.deepcopy(small()[0])
        optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
        def closure():
            time.sleep(0.04)
            model(torch.ones(4, 8)).sum().backward()
        for step in range(30):
            optimizer.step(closure)
        """
    )
    finding = report["findings"][0]
    assert (finding["cause"], finding["where"]["line"]) == ("python-in-step", work.line_of("sleep"))
    assert report["model"]["parameters"] == 1_059_841


def test_events_name_their_thread_even_in_a_process_that_a_thread_forked(work):
    done = work.run(
        work.torch_script(
            """
        import os, threading
        def read():
            list(DataLoader(torch.ones(3)))
            print(threading.get_native_id(), flush=True)
        def on_a_thread(function):
            thread = threading.Thread(target=function)
            thread.start()
            thread.join()
        def fork():
            if not os.fork():
                read()
                on_a_thread(read)
                os._exit(0)
            os.wait()
        read()
        on_a_thread(read)
        on_a_thread(read)
        on_a_thread(fork)
        """
        )
    )
    threads = set(map(int, done.stdout.split()))
    assert len(threads) == 5
    assert threads_that_took_batches(work.folder / "run") == threads


@pytest.mark.alone
def test_a_loader_read_by_a_background_thread(work):
    report = work.diagnose(
        """
        import queue, threading
        class Slow(Dataset):
            def __len__(self):
                return 40
            def __getitem__(self, index):
                time.sleep(0.04)
                return torch.ones(8)
        ready = queue.Queue(2)
        threading.Thread(target=lambda: [ready.put(x) for x in DataLoader(Slow())]).start()
        model, optimizer = small()
        for step in range(40):
            learn(model, optimizer, ready.get())
        """
    )
    finding = report["findings"][0]
    assert finding["cause"] == "too-few-workers"
    assert "time.sleep(0.04)" in finding["evidence"][-1]


@pytest.mark.alone
@pytest.mark.slow
def test_the_slow_rank_is_found_below_torchrun(work):
    work.torch_script(
        """
        torch.distributed.init_process_group("gloo")
        model, optimizer = small()
        model = nn.parallel.DistributedDataParallel(model)
        for step in range(30):
            time.sleep(0.05 * torch.distributed.get_rank())
            learn(model, optimizer, torch.ones(4, 8))
        torch.distributed.destroy_process_group()
        """
    )
    launcher = [JOB_PYTHON, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    done = work.run([*launcher, *rendezvous, "job.py"], env={"GLOO_SOCKET_IFNAME": "lo"})
    assert done.returncode == 0, done.stderr
    finding = work.report()["findings"][0]
    assert (finding["cause"], finding["ranks"]) == ("straggler", [1])
    assert "python-in-step" in " ".join(finding["evidence"])
    assert work.report()["rank_count"] == 2


@pytest.mark.alone
def test_a_loader_that_makes_its_own_iterators_and_tensor_types_is_understood(work):
    report = work.diagnose(
        """
        from torch.utils.data.dataloader import _MultiProcessingDataLoaderIter
        class Picture(torch.Tensor):
            pass
        class Batches(Dataset):
            def __len__(self):
                return 40
            def __getitem__(self, index):
                time.sleep(0.03)
                return torch.ones(5, 8).as_subclass(Picture)
        model, optimizer = small()
        for x in _MultiProcessingDataLoaderIter(DataLoader(Batches(), None, num_workers=1)):
            learn(model, optimizer, x)
        """
    )
    (loader,), steps, finding = report["loaders"], report["steps"], report["findings"][0]
    assert (loader["num_workers"], loader["where"]["line"]) == (1, work.line_of("for x in"))
    assert steps["samples_per_s"] == pytest.approx(5000 / steps["mean_ms"], rel=0.01)
    assert finding["cause"] == "too-few-workers"
    assert not finding["fixes"][0].get("set")
