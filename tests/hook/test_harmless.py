"""Watching changes nothing that the job can see."""

import sys

import pytest
from support.jobs import JOB_PYTHON


def alone_and_watched(work, job, **options):
    alone, watched = work.call(job, **options), work.run(job, **options)
    assert watched.returncode == alone.returncode
    assert watched.stdout == alone.stdout
    return alone, watched


def test_a_seeded_jobs_losses_and_files_are_bit_identical(work):
    alone, watched = alone_and_watched(
        work,
        work.torch_script(
            """
            import hashlib, io, pickle, random, numpy
            random.seed(1), numpy.random.seed(1)
            class Noisy(Dataset):
                def __len__(self):
                    return 80
                def __getitem__(self, index):
                    return torch.randn(8) * random.random() * numpy.random.rand()
            class Buckets:
                def __iter__(self):
                    return iter([[0, 1], [2, 3], [4]])
                def __len__(self):
                    return random.randrange(1, 4)
            model = nn.Sequential(nn.Linear(8, 64), nn.Dropout(), nn.Linear(64, 1))
            optimizer = torch.optim.Adam(model.parameters())
            for settings in ({"num_workers": 2}, {"shuffle": True}, {"batch_sampler": Buckets()}):
                loader = DataLoader(Noisy(), **settings)
                for x in loader:
                    print(learn(model, optimizer, x).item().hex())
                print(len(iter(loader)), type(iter(loader)), sorted(vars(loader)))
            saved = io.BytesIO()
            torch.save([model.state_dict(), optimizer.state_dict()], saved)
            print(hashlib.sha256(saved.getvalue()).hexdigest(), b"stoker" in pickle.dumps(model))
            print(random.random(), numpy.random.rand(), torch.rand(1).item())
            """
        ),
    )
    assert alone.returncode == 0, alone.stderr
    assert watched.stderr.startswith(alone.stderr + "\nstoker:")
    assert work.report()["steps"]["count"] == 163


COMPILED = {
    "model": """
        step = lambda x, model=torch.compile(model, backend=backend): learn(model, optimizer, x)
    """,
    "whole step": """
        step = torch.compile(lambda x: learn(model, optimizer, x), backend=backend)
    """,
    "loader and save too": """
        batches = iter(DataLoader(torch.ones(1000, 8), batch_size=4))
        @torch.compile(backend=backend)
        def step(_):
            loss = learn(model, optimizer, next(batches).sin())
            torch.save(loss.detach().cos(), "loss.pt")
            return loss + nn.ReLU()(loss)
    """,
}


@pytest.mark.parametrize(
    "compiled", ["model", "whole step", pytest.param("loader and save too", marks=pytest.mark.slow)]
)
def test_torch_compile_makes_the_same_graphs_and_breaks(work, compiled):
    alone, watched = alone_and_watched(
        work,
        work.torch_script(
            f"""
        from torch._dynamo.utils import counters
        graphs = []
        def backend(graph, inputs):
            graphs.append(len(graph.graph.nodes))
            return graph
        model, _ = small()
        optimizer = torch.optim.Adam(model.parameters())
        {COMPILED[compiled]}
        for x in DataLoader(torch.randn(122, 8), batch_size=4):
            print(step(x).item().hex())
        print(graphs, sum(counters["graph_break"].values()), counters["stats"]["unique_graphs"])
        """
        ),
    )
    assert alone.returncode == 0, alone.stderr
    assert "_stoker_hook" not in watched.stderr
    assert work.report()["steps"]["count"] == 31


def test_warnings_tracebacks_and_torchscript_show_none_of_the_hook(work):
    job = work.torch_script(
        """
        def keep(x):
            torch.save(x, "x.pt")
        if hasattr(torch.jit, "script"):
            torch.jit.script(keep)
        class Understated(IterableDataset):
            __repr__ = lambda self: 'data'
            __len__ = lambda self: 0
            __iter__ = lambda self: iter([1])
        understated = DataLoader(Understated())
        len(understated), list(understated)
        next(iter(DataLoader([1, 2], collate_fn=lambda items: 1 / 0)))
        """
    )
    alone, watched = alone_and_watched(work, job)
    assert "Length of IterableDataset" in alone.stderr
    assert "ZeroDivisionError" in alone.stderr
    version = work.call([JOB_PYTHON, "-c", "import sys; print(sys.version_info[1])"]).stdout
    # Python 3.10 gives no way to take a frame out of a traceback in flight.
    expected = alone.stderr if int(version) > 10 else alone.stderr.partition("Traceback")[0]
    assert watched.stderr.startswith(expected)


def test_another_sitecustomize_still_runs_and_the_path_is_unchanged(work):
    (work.folder / "site").mkdir()
    work.script("print('customised')", "site/sitecustomize.py")
    job = [JOB_PYTHON, "-c", "import sys, sitecustomize; print(sys.path, sitecustomize.__file__)"]
    alone, _ = alone_and_watched(work, job, env={"PYTHONPATH": "site"})
    assert alone.stdout.startswith("customised\n")


def test_the_users_modules_are_not_hidden_by_the_hooks_imports(work):
    for name in ("random", "json", "struct", "typing", "queue", "logging", "signal"):
        work.script("mine = True", f"{name}.py")
    job = work.script("import random, json, struct, queue, signal\nprint(json.mine, struct.mine)")
    assert alone_and_watched(work, job)[0].stdout == "True True\n"


@pytest.mark.slow
def test_the_job_needs_no_stoker_in_its_environment(work):
    work.call([sys.executable, "-m", "venv", "--without-pip", "other"], check=True)
    site = work.call(
        [sys.executable, "-c", "import torch; print(torch.__path__[0])"]
    ).stdout.strip()
    (packages,) = work.folder.glob("other/lib/*/site-packages")
    for entry in (packages / site).parent.iterdir():
        if "stoker" not in entry.name:
            (packages / entry.name).symlink_to(entry)
    work.torch_script(
        """
        import importlib.util
        assert importlib.util.find_spec("stoker") is None
        model, optimizer = small()
        for step in range(10):
            learn(model, optimizer, torch.ones(1, 8))
        """
    )
    assert work.run(["other/bin/python", "job.py"]).returncode == 0
    assert work.report()["steps"]["count"] == 10
