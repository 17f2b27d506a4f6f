"""`stoker run` beside the data path."""

from support.jobs import problems

FILES = """
import numpy
os.mkdir("my data")
for index in range(64):
    numpy.savez_compressed(f"my data/{index}.npz", x=numpy.random.rand(4000, 8).astype("f"))
model, optimizer = small()
"""


def test_the_native_loaders_batches_are_steps_input(work):
    report = work.diagnose(
        FILES
        + """
import stoker
loader = stoker.Loader("my data", batch_size=4, threads=1)
for epoch in range(4):
    for batch in loader:
        learn(model, optimizer, batch["x"][:, 0])
"""
    )
    (loader,) = report["loaders"]
    assert (loader["dataset"], loader["batches_per_epoch"]) == ("stoker.Loader", 16)
    assert (report["steps"]["count"], report["steps"]["batches_per_step"]) == (64, 1)


def test_slow_decoding_points_to_the_data_commands_with_the_users_folder(work):
    report = work.diagnose(
        FILES
        + """
class Files(Dataset):
    def __init__(self):
        self.root = "my data"
    __len__ = lambda self: 1500
    def __getitem__(self, index):
        return numpy.load(f"{self.root}/{index % 64}.npz")["x"][0]
for x in DataLoader(Files(), batch_size=32):
    learn(model, optimizer, x)
"""
    )
    assert "stoker data pack 'my data' -o" in " ".join(
        f["summary"] for f in problems(report)[0]["fixes"]
    )
