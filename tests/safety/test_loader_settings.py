"""A loader's setting gives the unchanged job's items, or is refused with the reason.

A form is named JOB/SETTING/WORKERS, the last being the number that the job has itself.
"""

import pytest
from support.loader_settings import attempt_all

ALLOWED = None
CHANGED = ("attribute", "variable", "array", "tensor", "record", "option", "environment")

FORMS = {
    "handles.py": {
        "in_dict/two/0": ALLOWED,
        "in_module/two/1": ALLOWED,
        "in_c/two/0": ALLOWED,
        "npz/two-kept/0": ALLOWED,
        "lazy/two/0": ALLOWED,
        "lazy/none/1": ALLOWED,
        "lazy_and_peeked/two/0": ALLOWED,
        "late_file/two/0": ALLOWED,
        "temporary_file/two/0": ALLOWED,
        "logging_items/two/0": ALLOWED,
        "in_sequence/two/0": "while loading",
        "late_in_sequence/two/0": "while loading",
        "connected/two/0": "socket or pipe",
        "late_connected/two/1": "socket or pipe",
        "piped/one/0": "socket or pipe",
        "scratch_file/two/0": "writes to scratch.txt",
        "writing_to_database/two/0": "raised OperationalError",
        "shared_counter/two/0": "while loading",
        "unsendable/two/0": "cannot send",
        "on_gpu/two/0": "uses the GPU",
    },
    "states.py": {
        "private_generator/two/0": "own random generator `generator`",
        "private_generator/kept/2": "own random generator",
        "private_generator/none/1": "own random generator",
        "module_generator/two/1": "`MODULE_GENERATOR`",
        "collating_generator/two/0": "own random generator",
        "lazy_generator/two/0": "`held`",
        "c_generator/two/0": "what was loaded before",
        "global_generators/two-kept/0": ALLOWED,
        "entropy/two/0": ALLOWED,
        "seeded_well/two/0": ALLOWED,
        "seeded_well/none/1": ALLOWED,
        "seeded_alike/two/1": "repeat the draws of numpy.random",
        "seeded_by_id/two/0": "repeat the draws of numpy.random",
        "reseeding/none/1": "reseed the training",
        "counter/two/0": "changes `numbers`",
        "numbering/two/0": "changes `numbers`",
        "late_numbering/two/0": "changes `numbers`",
        "cache/two-kept/0": ALLOWED,
        "function_cache/two/0": ALLOWED,
        "cached_draws/two/0": "keeps random draws in `kept`",
        "tally/two/0": "other code reads it",
        "tally_by_another_name/two/0": "other code reads it",
        **{f"{name}_between/kept/1": "changes between epochs" for name in CHANGED},
        **{f"{name}_within/two/0": "changes during an epoch" for name in CHANGED},
        "cached_file_between/kept/1": "`level.txt`, which changes between epochs",
        "attribute_between/two/0": ALLOWED,
        "attribute_within/none/1": "changes during an epoch",
        "unrelated_option/two-kept/0": ALLOWED,
        "own_sampler/two-kept/0": ALLOWED,
        "steered_sampler/two/0": "has a sampler",
        "steered_sampler/deep/1": "has a sampler",
        "set_up/none/1": "sets its workers up",
        "needs_a_worker/none/1": "raised AttributeError",
        "rarely_needs_a_worker/none/1": "raised AttributeError",
        "rare_counter/none/1": "changes `calls`",
        "cache/none/1": ALLOWED,
        "cache_that_the_trainer_edits/none/1": "`kept`",
    },
    "streams.py": {
        "sharded/two-kept/0": ALLOWED,
        "sharded/none/2": ALLOWED,
        "sharded_and_augmented/two/1": ALLOWED,
        "unsharded/one/0": ALLOWED,
        "unsharded/two/0": "repeat the data",
        "unsharded/one/2": "repeat the data",
        "demanding/none/2": "raised AttributeError",
        "only_shuffled_by_worker/two/1": "repeat the data",
        "losing_the_remainder/two/1": "other items",
        "limited_in_each_worker/two/1": "other items",
        "counting_its_epochs/two/0": "changes `level`",
        "with_a_generator/two/1": "own random generator",
        "from_a_named_pipe/one/0": "using up items",
        "changed_within/one/0": "changes during an epoch",
        "changed_within/two/0": "changes during an epoch",
        "changed_between/two-kept/1": "changes between epochs",
    },
}

ORDINARY = [
    *("image_folder", "tensors", "memmap", "sqlite", "zip_archive"),
    *("hdf5", "lazy_hdf5", "lightning_database", "data_frame", "web_dataset"),
]
NEED_MORE_PACKAGES = ["hugging_face", "hugging_face_stream"]


@pytest.mark.parametrize("script", FORMS)
def test_each_form_gives_the_same_items_and_is_refused_only_for_its_hazard(tmp_path, script):
    attempts = attempt_all(tmp_path, script, FORMS[script])
    assert [name for name, each in attempts.items() if each.seen != each.expected] == []
    misjudged = {
        name: attempts[name].refusals
        for name, reason in FORMS[script].items()
        if (reason not in attempts[name].refusals if reason else attempts[name].refusals)
    }
    assert misjudged == {}


@pytest.mark.parametrize("seeds", [range(28), pytest.param(range(28, 280), marks=pytest.mark.slow)])
def test_random_mixtures_give_the_same_items_under_each_setting(tmp_path, seeds):
    attempts = attempt_all(tmp_path, "mixtures.py", seeds)
    assert [name for name, each in attempts.items() if each.seen != each.expected] == []
    refused = sum(bool(each.refusals) for each in attempts.values())
    assert len(seeds) / 10 < refused < len(seeds) * 3 / 4


@pytest.mark.parametrize(
    ("forms", "settings"),
    [
        (ORDINARY, ["two-kept/0"]),
        pytest.param(
            ORDINARY + NEED_MORE_PACKAGES, ["two-kept/0", "two/1", "none/1"], marks=pytest.mark.slow
        ),
    ],
)
def test_ordinary_data_sets_are_not_refused(tmp_path, forms, settings):
    names = [f"{form}/{setting}" for form in forms for setting in settings]
    attempts = attempt_all(tmp_path, "libraries.py", names)
    assert {name: each.refusals for name, each in attempts.items() if each.refusals} == {}
    assert [name for name, each in attempts.items() if each.seen != each.expected] == []


READS_RECORDS = """
class Records(Dataset):
    shared = open(__file__, "rb", buffering=0)
    def __len__(self):
        return 60
    def __getitem__(self, index):
        time.sleep(0.03)
        file = self.shared if sys.argv[2] == "shared" else open(__file__, "rb")
        file.seek(index)
        return torch.full([8], float(file.read(1)[0]))
weight = torch.ones(8, requires_grad=True)
for x in DataLoader(Records(), num_workers=int(sys.argv[1])):
    (weight * x).sum().backward()
"""


@pytest.mark.parametrize(("workers", "file"), [("0", "shared"), ("1", "shared"), ("0", "own")])
def test_advice_to_add_workers_says_if_they_would_share_a_file(work, workers, file):
    work.run([*work.torch_script(READS_RECORDS), workers, file])
    fixes = [fix["summary"] for each in work.report()["findings"] for fix in each["fixes"]]
    (advice,) = [each for each in fixes if each.startswith("Set num_workers=")]
    assert ("open it again in each worker" in advice) == (file == "shared")
