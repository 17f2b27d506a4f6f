"""Ordinary safe data sets, made with public libraries."""

import io
import json
import os
import sqlite3
import tarfile
import zipfile

import numpy as np
import torch
from harness import Job, new_path, try_forms
from PIL import Image
from torch.utils.data import ConcatDataset, Dataset, TensorDataset, random_split

COUNT = 96


class Table(Dataset):
    def __init__(self, source, get):
        self.source, self.get = source, get

    def __len__(self):
        return COUNT

    def __getitem__(self, index):
        return self.get(self.source, index)


def shuffled(data, **more):
    # Without workers, augmentation would draw from the generator that shuffles.
    return Job(data, {"shuffle": True, "generator": torch.Generator().manual_seed(0)}, **more)


def picture(index):
    file = io.BytesIO()
    Image.new("RGB", (16, 16), (index, 0, 0)).save(file, "PNG")
    return file.getvalue()


def augmentation():
    from torchvision.transforms import v2

    return v2.Compose([v2.RandomResizedCrop(8), v2.RandomHorizontalFlip(), v2.PILToTensor()])


def image_folder():
    from torchvision.datasets import ImageFolder

    root = new_path("images")
    for index in range(COUNT):
        os.makedirs(f"{root}/{index % 3}", exist_ok=True)
        with open(f"{root}/{index % 3}/{index}.png", "wb") as file:
            file.write(picture(index))
    return shuffled(ImageFolder(root, augmentation()))


def tensors():
    data = TensorDataset(torch.arange(COUNT * 4.0).view(COUNT, 4), torch.arange(COUNT))
    return shuffled(random_split(ConcatDataset([data, data]), [0.75, 0.25])[0])


def memmap():
    path = new_path("tokens.bin")
    np.arange(COUNT * 8, dtype="u2").tofile(path)
    tokens = np.memmap(path, "u2")
    return shuffled(Table(tokens, lambda source, index: np.array(source[index * 8 :][:8])))


def sqlite():
    database = sqlite3.connect(new_path("items.db"))
    database.execute("CREATE TABLE items (id INTEGER PRIMARY KEY, text)")
    database.executemany("INSERT INTO items VALUES (?, ?)", [(i, "x" * i) for i in range(COUNT)])
    database.commit()
    query = "SELECT text FROM items WHERE id = ?"
    return shuffled(Table(database, lambda source, i: source.execute(query, (i,)).fetchone()))


def zip_archive():
    path = new_path("items.zip")
    with zipfile.ZipFile(path, "w") as archive:
        for index in range(COUNT):
            archive.writestr(str(index), json.dumps([index] * 3000))
    return shuffled(Table(zipfile.ZipFile(path), lambda zip, i: json.loads(zip.read(str(i)))[-1]))


def _hdf5_file():
    import h5py

    path = new_path("items.h5")
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=np.arange(COUNT * 4).reshape(COUNT, 4), compression="gzip")
    return path


def hdf5():
    import h5py

    return shuffled(Table(h5py.File(_hdf5_file()), lambda file, index: file["x"][index]))


class LazyHdf5(Table):
    def __init__(self, path):
        self.path, self.file = path, None

    def __getitem__(self, index):
        import h5py

        if self.file is None:
            self.file = h5py.File(self.path)
        return self.file["x"][index]


def lazy_hdf5():
    return shuffled(LazyHdf5(_hdf5_file()))


def lightning_database():
    import lmdb

    path = new_path("items.lmdb")
    with lmdb.open(path) as database, database.begin(write=True) as transaction:
        for index in range(COUNT):
            transaction.put(b"%d" % index, b"%d" % index**2)

    def get(database, index):
        with database.begin() as transaction:
            return int(transaction.get(b"%d" % index))

    return shuffled(Table(lmdb.open(path, readonly=True, lock=False), get))


def data_frame():
    import pandas

    frame = pandas.DataFrame({"text": [f"t{i}" for i in range(COUNT)], "label": range(COUNT)})
    data = Table(frame, lambda frame, i: (frame.iloc[i]["text"], frame.loc[i, "label"]))
    return shuffled(data, after_step=lambda epoch, step: frame["label"].mean())


def hugging_face():
    import datasets

    path = new_path("table")
    datasets.Dataset.from_dict({"x": [[i, i] for i in range(COUNT)]}).save_to_disk(path)
    return shuffled(datasets.load_from_disk(path).with_format("torch"))


def hugging_face_stream():
    import datasets

    paths = [new_path("part.jsonl") for _ in range(4)]
    for shard, path in enumerate(paths):
        with open(path, "w") as file:
            file.writelines(json.dumps({"x": i}) + "\n" for i in range(shard, COUNT, 4))
    data = datasets.IterableDataset.from_json(paths, cache_dir=new_path("cache"))
    return Job(data.shuffle(seed=1, buffer_size=8).map(lambda row: {"y": row["x"] * 2}))


def web_dataset():
    import webdataset

    paths = [new_path("part.tar") for _ in range(4)]
    for shard, path in enumerate(paths):
        with tarfile.open(path, "w") as archive:
            for index in range(shard, COUNT, 4):
                for suffix, content in (("png", picture(index)), ("cls", b"%d" % index)):
                    member = tarfile.TarInfo(f"{index}.{suffix}")
                    member.size = len(content)
                    archive.addfile(member, io.BytesIO(content))
    data = webdataset.WebDataset(paths, shardshuffle=4).shuffle(10).decode("pil")
    data = data.to_tuple("png", "cls").map_tuple(augmentation(), None).batched(5)
    return Job(
        data, {"batch_size": None, "collate_fn": lambda batch: list(zip(*batch, strict=True))}
    )


if __name__ == "__main__":
    try_forms(globals())
