import json
import os
import sys

import pytest
import stand_in_gpus


def checks(work, *arguments, **env):
    done = work.stoker("check", "--json", *arguments, env=env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["checks"]


def on(topic, found):
    return [check for check in found if check["topic"] == topic]


def test_it_covers_the_list_and_measures_the_data(work):
    (work.folder / "data").mkdir()
    for name in "abc":
        (work.folder / "data" / name).write_bytes(bytes(10_000))
    found = checks(work, "data", PATH=os.path.dirname(sys.executable))
    topics = {"gpu", "framework", "cpu", "load", "memory", "/dev/shm", "open files", "storage"}
    assert {check["topic"] for check in found} == topics | {"environment"}
    assert on("framework", found)[0]["text"].startswith("torch ")
    assert "3 files, 30 kB, which fits" in on("storage", found)[0]["text"]


def test_a_missing_folder_is_an_error(work):
    done = work.stoker("check", "nowhere")
    assert (done.returncode, done.stderr) == (2, "stoker: nowhere: No such file or directory\n")


def test_gpus_that_are_taken_or_hot_are_flagged_with_who_holds_them(work):
    taken = {"foreign_pid": os.getpid(), "foreign_bytes": 20 << 30}
    env = stand_in_gpus.environment(work.folder / "gpus", {}, taken, {"reasons": 0x40})
    found = checks(work, **env, CUDA_VISIBLE_DEVICES="0,7,1", PATH="")
    assert [check["status"] for check in on("gpu", found)] == ["ok", "warning", "problem"]
    assert f"process {os.getpid()} (" in on("gpu", found)[1]["text"]
    assert "leaves 1 of the 3" in on("environment", found)[0]["text"]


@pytest.mark.parametrize("driver", ["470.256.02", "535.54.03", "580.65.06"])
def test_only_a_card_that_is_held_back_is_flagged_on_any_driver(work, driver):
    at_rated_power = {"mhz": 900, "top_mhz": 1590, "milliwatts": 70_000, "foreign_percent": 99}
    idle_geforce = {"mhz": 210, "milliwatts": 20_000, "limit_milliwatts": 350_000}
    locked = {"mhz": 600, "reasons": 0, "foreign_percent": 99}
    cards = [
        {"driver": driver, "own_bytes": 0, "foreign_pid": 1, **each}
        for each in (at_rated_power, idle_geforce, locked)
    ]
    found = on(
        "gpu", checks(work, **stand_in_gpus.environment(work.folder / "gpus", *cards), PATH="")
    )
    assert [check["status"] for check in found] == ["warning", "ok", "problem"]


@pytest.mark.parametrize(
    ("name", "value", "status"),
    [
        ("NCCL_TIMEOUT", "3600", "warning"),
        ("CUDA_LAUNCH_BLOCKING", "1", "warning"),
        ("CUDA_LAUNCH_BLOCKING", "0", "ok"),
        ("OMP_NUM_THREADS", "9999", "warning"),
        ("NCCL_SOCKET_IFNAME", "nonesuch0", "problem"),
        ("NCCL_SOCKET_IFNAME", "nonesuch0,l", "ok"),
        ("NCCL_SOCKET_IFNAME", "=l", "problem"),
        ("NCCL_SOCKET_IFNAME", "^docker", "ok"),
        ("GLOO_SOCKET_IFNAME", "l", "problem"),
    ],
)
def test_variables_that_hurt_or_do_nothing_are_flagged(work, name, value, status):
    (found,) = on("environment", checks(work, PATH="", **{name: value}))
    assert found["status"] == status
