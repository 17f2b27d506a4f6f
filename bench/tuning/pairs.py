"""Jobs, their fixes, and the question that asks Stoker for each fix's gain.

A fix is added to the job's words. A question is a --what-if, "fix" for the report's first fix, or
"all" for all its fixes together.
"""


def workers(count):
    return f"workers={count}", f"loader.num_workers={count}"


def prefetch(depth):
    return f"prefetch={depth}", f"loader.prefetch_factor={depth}"


TWIN = ("--fixed", "fix")
PERSISTENT = ("persistent=1", "loader.persistent_workers=true")

# The forecast's assumptions were set with these in view.
FAMILIAR = {
    # Loading on the CPU, and contention for it.
    "sums=5000": [workers(1), workers(2), ("sums=0", "fix")],
    "sums=20000 workers=4": [("sums=0", "fix"), workers(8), prefetch(8)],
    "sums=25000 workers=1": [workers(2), PERSISTENT],
    "sums=4000 workers=1 cpus=1": [("cpus=2", "cores=2"), workers(3)],
    "sums=4000 workers=1 hogs=2": [("hogs=0", "fix")],
    "sums=4000 threads=2": [workers(1)],
    "slow_item_median_filter": [TWIN],
    "slow_item_tokeniser": [TWIN],
    "slow_collate_lists": [TWIN],
    "slow_sampler_balanced": [TWIN],
    "too_many_workers_tiny_batches": [("--fixed", "loader.num_workers=0")],
    "slow_collate_padding": [TWIN],
    "slow_sampler_weighted": [TWIN],
    # Waiting workers.
    "sleep_us=700": [workers(1), workers(2), workers(6)],
    "sleep_us=1500 workers=1": [workers(3), prefetch(8)],
    "sleep_us=1500 uneven=1 workers=2": [workers(8)],
    "bursty_input_shards": [("--fixed", "loader.prefetch_factor=32")],
    "worker_restart_short_epochs": [("--fixed", PERSISTENT[1])],
    "epoch=8 workers=4": [PERSISTENT, workers(0)],
    "too_few_workers_one": [("--fixed", "loader.num_workers=6")],
    "too_few_workers_remote": [("--fixed", "loader.num_workers=4")],
    "too_few_workers_pipeline": [("--fixed", "loader.num_workers=1")],
    "bursty_input_long_items": [("--fixed", "loader.prefetch_factor=16")],
    "worker_restart_next_iter": [TWIN],
    # Slow storage.
    "files=disk iops=300 workers=1": [("files=memory", "storage=/dev/shm"), prefetch(8)],
    "files=disk iops=400": [("files=memory", "fix")],
    # The simulated device.
    "device_ms=40 sleep_us=2500": [workers(1), workers(4)],
    "device_ms=30 sleep_us=500": [workers(2)],
    "device_slow_item": [TWIN],
    "device_python_in_step": [TWIN],
    "device_checkpoint_stall": [TWIN],
    "device_checkpointed_reentrant": [TWIN],
    "device_native_step_slow_item": [TWIN],
    "device_update_in_backward": [TWIN],
    # The loop.
    "checkpoint_stall_every_step": [TWIN],
    "logging_stall_remote_handler": [TWIN],
    "python_in_step_metric": [TWIN],
    "gc_pauses_explicit": [TWIN],
    "debug_mode_anomaly": [TWIN],
    "two_slow_item_and_checkpoint": [("--fixed", "all")],
    "checkpoint_stall_compressed": [TWIN],
    "python_in_step_in_forward": [TWIN],
    "two_workers_and_logging": [("--fixed", "all")],
    # Nothing to gain.
    "sums=0": [workers(2)],
    "sums=500 workers=1": [workers(4), prefetch(8), PERSISTENT],
}

# These check the assumptions. Move one up if it ever leads to a change in them.
HELD_OUT = {
    "python_in_step_one_hot": [TWIN],
    "logging_stall_history": [TWIN],
    "logging_stall_histograms": [TWIN],
    "gc_pauses_large_heap": [TWIN],
    "two_restart_and_python": [("--fixed", "all")],
    "too_many_workers_small_data": [("--fixed", "loader.num_workers=0")],
    "sums=12000 sleep_us=300": [workers(2)],
    "device_ms=20 sums=15000": [workers(2)],
    "epoch=5 workers=2 sleep_us=400": [PERSISTENT],
    "files=disk iops=800 workers=2": [("files=memory", "storage=/dev/shm")],
}

PAIRS = FAMILIAR | HELD_OUT


def useless(setting):
    return [("--fixed", setting)]


# Inside the model, for bench/model/forecasts.py. Its constants were set on the first half.
FAMILIAR_IN_MODEL = {
    **{
        f"model_{name}": [TWIN]
        for name in (
            "padding_tokens",
            "padding_mixed_lengths",
            "precision_wide",
            "layout_depthwise",
            "attention_written_out",
            "kernels_activation",
            "optimizer_wide",
            "embedding_users",
            "recomputation_blocks",
            "churn_activations",
        )
    },
    "model_healthy_small_products": useless("model.precision=bf16"),
    "model_healthy_packed": [TWIN],
    "model_healthy_few_weights": useless("optimizer.fused=true"),
}
HELD_OUT_IN_MODEL = {
    **{
        f"model_{name}": [TWIN]
        for name in (
            "padding_frames",
            "precision_encoder",
            "precision_double",
            "layout_pooling",
            "attention_dropout",
            "kernels_mixture",
            "optimizer_deep",
            "embedding_bags",
            "recomputation_whole",
            "churn_logits",
        )
    },
    "model_healthy_tied_table": useless("malloc.keep=true"),
    "model_healthy_one_hot": useless("model.compile=true"),
    "model_waits_for_loader": useless("model.precision=bf16"),
}
