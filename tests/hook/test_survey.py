"""The look inside the model: what it records, and that the job does not notice."""

import numpy
import pytest
from stoker.hook.core import padding

MODEL = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.head = nn.Conv2d(8, 16, 3, stride=2, padding=1), nn.Linear(1024, 256)
    def forward(self, x):
        x = self.conv(x).flatten(1)  # convolves
        return self.head(nn.functional.dropout(x))  # multiplies
model = Net()
optimizer = torch.optim.Adam(model.parameters())
def train(steps):
    for x in DataLoader(torch.randn(32 * steps, 8, 16, 16), 32, shuffle=True):
        print(learn(model, optimizer, x).item().hex())
"""


def total(report, field, **wanted):
    rows = [row for row in report["operators"] if wanted.items() <= row.items()]
    return sum(row[field] or 0 for row in rows), {row["where"]["line"] for row in rows}


@pytest.mark.parametrize(
    ("options", "times"), [((), "measured"), (("--no-operators",), "estimated")]
)
def test_operators_get_their_flops_module_and_forward_line(work, options, times):
    report = work.diagnose(MODEL + "train(60)", *options)
    convolution, product = 2 * 32 * 8 * 8 * 16 * 8 * 9, 2 * 32 * 1024 * 256
    for phase, factor in (("forward", 1), ("backward", 2)):
        assert total(report, "flops", module="conv", kind="convolutions", phase=phase) == (
            factor * convolution,
            {work.line_of("# convolves")},
        )
        assert total(report, "flops", module="head", kind="matrix products", phase=phase) == (
            factor * product,
            {work.line_of("# multiplies")},
        )
    assert report["model"]["operator_times"] == times
    assert report["model"]["flops_per_step"] == 3 * (convolution + product)
    assert 0 < report["model"]["peak_share"] <= 1


def test_it_prints_nothing_leaves_nothing_and_gives_way_to_the_jobs_profiler(work):
    job = work.torch_script(
        MODEL
        + """
train(11)
with torch.profiler.profile() as own:
    train(3)
print(sum(each.count for each in own.key_averages() if each.key == "aten::addmm"))
train(40)
print(sys.gettrace(), sys._getframe().f_trace, "KINETO_LOG_LEVEL" in os.environ)
"""
    )
    assert work.run(job).stdout == work.call(job).stdout
    assert "another profiler" in str(work.report()["not_measured"])


def test_a_long_evaluation_in_its_midst_does_not_fill_the_memory(work):
    job = work.torch_script(
        MODEL
        + """
import resource
train(11)
before = resource.getrusage(0).ru_maxrss
with torch.no_grad():
    for _ in range(20_000):
        model.head(torch.ones(1, 1024))
print(resource.getrusage(0).ru_maxrss - before)
"""
    )
    assert int(work.run(job).stdout.split()[-1]) < 200_000


def noted(monkeypatch, **arrays):
    notes = []
    monkeypatch.setattr(padding.channel, "note", lambda _, **fields: notes.append(fields))
    padding.note_arrays(arrays)
    return notes and notes[0]["real"] / (notes[0]["rows"] * notes[0]["length"])


RANDOM = numpy.random.default_rng(0)
IS_REAL = numpy.arange(100) < numpy.array([10, 20, 30, 40])[:, None]
TOKENS = RANDOM.integers(5, 1000, (4, 100))
FRAMES = RANDOM.normal(size=(4, 100, 60)).astype("f4")


@pytest.mark.parametrize(
    "arrays",
    [
        {"x": numpy.where(IS_REAL, TOKENS, 0)},
        {"x": numpy.where(IS_REAL, TOKENS, 50256)[:, ::-1]},
        {"input_ids": TOKENS, "attention_mask": IS_REAL.astype("i8")},
        {"tokens": TOKENS, "src_key_padding_mask": ~IS_REAL},
        {"x": numpy.where(IS_REAL[..., None], FRAMES, numpy.nan)},
        {"x": numpy.where(IS_REAL[..., None], FRAMES, -11.5).swapaxes(1, 2)[:, None]},
        {"x": numpy.where(IS_REAL, FRAMES[..., 0], 0)},
    ],
)
def test_padding_is_measured_whatever_its_value_side_or_axis(monkeypatch, arrays):
    assert noted(monkeypatch, **arrays) == 0.25


@pytest.mark.parametrize(
    "arrays",
    [
        {"x": TOKENS},
        {"x": numpy.eye(100, dtype="f4")[[10, 20, 30, 40]]},
        {"x": numpy.pad(FRAMES[..., 0], ((0, 0), (0, 100)))},
        {"pictures": FRAMES, "captions": numpy.where(IS_REAL, TOKENS, 0)},
    ],
)
def test_look_alikes_are_no_padding(monkeypatch, arrays):
    assert noted(monkeypatch, **arrays) in ([], 1)


def test_a_scope_that_outlives_it_is_ended_before_another_profiler_could_see_it(work):
    """PyTorch would write that scope's end into freed memory, which crashes only now and then."""
    done = work.run(
        work.torch_script("""
            model, optimizer = small()
            scopes = []
            for step in range(30):
                scope = torch.profiler.record_function(f"scope {step}").__enter__()
                scopes += [scope] * torch.autograd._profiler_enabled()
                learn(model, optimizer, torch.ones(4, 8))
            with torch.profiler.profile():
                for scope in scopes:
                    scope.__exit__(None, None, None)
            print(len(scopes), hasattr(torch.profiler.record_function.__enter__, "__wrapped__"))
        """),
        env={"MALLOC_MMAP_THRESHOLD_": "4096"},  # So that freed memory is unmapped.
    )
    assert done.returncode == 0, done.stderr
    count, is_wrapped = done.stdout.split()
    assert (int(count) > 0, is_wrapped) == (True, "False")
