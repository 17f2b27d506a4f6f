#pragma once

#include <optional>

#include "attribution/work.h"
#include "model/evidence/stacks.h"
#include "model/result/observation.h"

// What Stoker knows about other people's code.
namespace stoker::attribution {

// The work that a library's frame shows, if it shows any.
std::optional<Work> work_of_library(const model::Frame& frame);

// PyTorch itself, compiled graphs and thin wrappers: frames that a tensor operation passes through.
bool is_tensor_plumbing(const model::Frame& frame);

// TensorFlow, Keras, JAX and the libraries of layers and optimizers built on them.
bool is_graph_framework(const model::Frame& frame);

// Computes on the CPU wherever the model is: NumPy, Pillow, most of the standard library.
bool is_host_library(const model::Frame& frame);
bool is_host_package(std::string_view name);

bool is_module_call(const model::Frame& frame);
bool is_queue_wait(const model::Frame& frame);
bool is_thread_wait(const model::Frame& frame);
bool is_lock_between_processes(const model::Frame& frame);

// The position of the frame in which a thread or a child process begins its own work, or -1.
int bootstrap_frame(const model::Stack& stack);

// The position of the frame in which a DataLoader fetches or a graph calls Python, or -1.
int fetch_frame(const model::Stack& stack);
// The same, or where a thread that helps a fetch begins its work.
int loading_frame(const model::Stack& stack);
bool is_in_collate(const model::Stack& from_fetch);
bool is_in_sampler(const model::Stack& stack);

// An explicit collective, or one that DDP or FSDP makes around the model.
bool is_in_collective(const model::Stack& stack);

// Reading and decoding a file of a kind that Stoker's own loader reads.
bool is_decoding(const model::Frame& frame);

// The innermost frame, if it is a library's.
model::Place library_place(const model::Stack& stack);

}  // namespace stoker::attribution
