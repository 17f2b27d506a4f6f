// Every rule about a trainer's time, in order of precedence. Where two claim the same time, the
// earlier has it, so a cause stands above its symptoms.
//
// JOB_RULE runs once, LOADER_RULE once for each loader, and WAIT_RULE for each loader whose wait
// no rule above has explained. A MODEL_RULE claims no time: it offers a change to the model, and
// costs what that would save.

// What steps have gained since the first ones, whatever its kind.
JOB_RULE(step_growth)

// Overheads that the ledger counts as the model's time.
JOB_RULE(python_in_graph)
JOB_RULE(eager_step)
JOB_RULE(costly_feeds)
JOB_RULE(tiny_calls)
JOB_RULE(repeated_predict)
JOB_RULE(cpu_fallback)

// A host that is short of something slows loading and the model alike.
WAIT_RULE(native_loader)
JOB_RULE(cpu_quota)
JOB_RULE(narrow_affinity)
WAIT_RULE(confined_workers)
JOB_RULE(busy_host)
JOB_RULE(thread_oversubscription)
JOB_RULE(crowded_ranks)
JOB_RULE(crowding_workers)
JOB_RULE(cpu_contention)
JOB_RULE(swapping)

// The input. The last explains any wait that is left.
LOADER_RULE(worker_restart)
LOADER_RULE(slow_sampler)
WAIT_RULE(traced_wait)
WAIT_RULE(slow_storage)
LOADER_RULE(slow_pipeline)
WAIT_RULE(costly_handover)
WAIT_RULE(bursty_input)
WAIT_RULE(slow_collate)
WAIT_RULE(reopened_file)
WAIT_RULE(nested_lists)
WAIT_RULE(slow_item_line)
WAIT_RULE(too_few_workers)
WAIT_RULE(slow_item)
JOB_RULE(slow_producer)

// The model, where it holds the host up.
JOB_RULE(emptied_cache)
JOB_RULE(keeps_autotuning)
JOB_RULE(tensor_by_tensor)

// The loop. Slow code takes with it the garbage collections that it sets off.
JOB_RULE(python_in_step)
JOB_RULE(checkpoint_stall)
JOB_RULE(logging_stall)
JOB_RULE(debug_mode)
JOB_RULE(recompilation)
JOB_RULE(gil_contention)
JOB_RULE(gc_pauses)

// The device.
JOB_RULE(op_on_cpu)
JOB_RULE(slow_transfer)
JOB_RULE(device_sync)
JOB_RULE(small_batch)
JOB_RULE(launch_bound)
JOB_RULE(gpu_shared)
JOB_RULE(gpu_throttled)

// Inside the model.
MODEL_RULE(padding_waste)
MODEL_RULE(dense_embedding)
MODEL_RULE(unfused_attention)
MODEL_RULE(recomputation)
MODEL_RULE(misaligned_shape)
MODEL_RULE(slow_optimizer)
MODEL_RULE(allocator_churn)
MODEL_RULE(full_precision)
MODEL_RULE(memory_layout)
MODEL_RULE(unfused_kernels)
MODEL_RULE(never_autotunes)

// These claim none of the step.
LOADER_RULE(repeated_augmentation)
JOB_RULE(slow_start)
JOB_RULE(growing_trainer)
JOB_RULE(growing_device_memory)
JOB_RULE(growing_workers)
JOB_RULE(copied_pages)
JOB_RULE(frequent_evaluation)
