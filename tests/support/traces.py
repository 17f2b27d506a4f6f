"""Writes small profiler traces whose right answers are known by construction. Times are in µs."""

import gzip
import json

EPOCH = 1_700_000_000_000_000


class KinetoTrace:
    """One process with one stream. Work starts when it is queued or when the stream is free."""

    def __init__(self, rank=None, world_size=None, old=False):
        self.events, self.now, self.free, self.steps, self.old = [], EPOCH, EPOCH, 0, old
        self.header = {"schemaVersion": 1, "deviceProperties": [{"id": 0, "name": "Made-up GPU"}]}
        if rank is not None:
            self.header["distributedInfo"] = {"rank": rank, "world_size": world_size}

    def event(self, category, name, start, length, **arguments):
        if self.old:
            renamed = {"kernel": "Kernel", "cuda_runtime": "Runtime", "gpu_memcpy": "Memcpy"}
            category = renamed.get(category, "Operator")
        process, thread = (0, "stream 7") if "device" in arguments else (1, 1)
        event = {"ph": "X", "cat": category, "name": name, "pid": process, "tid": thread}
        self.events.append({**event, "ts": start, "dur": length, "args": arguments})

    def host(self, name, length, category="cpu_op"):
        self.event(category, name, self.now, length)
        self.now += length

    def load(self, length, workers=False):
        kind = "_MultiProcessingDataLoaderIter" if workers else "_SingleProcessDataLoaderIter"
        self.host(f"enumerate(DataLoader)#{kind}.__next__", length, "user_annotation")

    def launch(self, kernel, length, operator="aten::mm", host=20, category="kernel", **arguments):
        correlation = len(self.events) + 1
        self.event("cuda_runtime", "cudaLaunchKernel", self.now + 1, 4, correlation=correlation)
        start = max(self.free, self.now + 5)
        self.event(category, kernel, start, length, device=0, correlation=correlation, **arguments)
        self.free = start + length
        self.host(operator, host)

    def synchronise(self):
        length = max(self.free - self.now, 0) + 2
        self.event("cuda_runtime", "cudaStreamSynchronize", self.now + 1, length - 1)
        self.host("aten::item", length)

    def repeat(self, steps, body, marked=True):
        for _ in range(steps):
            start = self.now
            body(self)
            self.host("Optimizer.step#SGD.step", 10, "user_annotation")
            self.steps += 1
            if marked:
                self.event("user_annotation", f"ProfilerStep#{self.steps}", start, self.now - start)
        return self

    def text(self):
        return json.dumps({**self.header, "traceEvents": self.events})

    def save(self, path):
        data = self.text().encode()
        path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
        return path


def slow_loading(trace):
    """50 ms of loading, of which the previous step's 20 ms kernel hides the first part."""
    trace.load(50_000)
    trace.launch("gemm", 20_000)


def ranks_with_a_straggler(folder, count=8, late=5):
    for rank in range(count):

        def step(trace, is_late=rank == late):
            trace.load(30_000 if is_late else 100)
            trace.launch("gemm", 20_000)
            trace.launch("ncclKernel_AllReduce", 1_000 if is_late else 30_900, "c10d::allreduce_")
            trace.synchronise()

        KinetoTrace(rank, count).repeat(6, step).save(folder / f"worker{count - rank}.json")
    return folder
