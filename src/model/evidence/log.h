#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/evidence/stacks.h"

namespace stoker::model {

// src/ingest/logs/shapes.cc gives the wording of each, and the names of its values.
enum class MessageKind {
  CollectiveTimeout,
  GroupProgress,
  WatchdogStuck,
  GlooTimeout,
  PeerClosed,
  MissedBarrier,
  RendezvousTimeout,

  Network,
  SocketInterface,
  SocketChannel,
  InfinibandMissing,
  InfinibandDisabled,
  Communicator,
  NoInterface,
  InterfaceSetting,

  TorchOutOfMemory,
  OtherGpuProcess,
  OwnGpuMemory,
  AllocatorFailed,
  TensorOutOfMemory,

  SharedMemoryFull,
  WorkerBusError,
  WorkerSignalled,
  WorkerExited,
  WorkerTimeout,
  TooManyOpenFiles,
  WorkerNotPicklable,
  TooManyWorkers,

  Placement,
  GpuCreated,
  GpuSkipped,
  LibraryMissing,
  Retracing,
  RecompileLimit,
  Recompiled,
  Traceback,  // Its values are the exception's `type` and `text`, unless it breaks off.
  Crash,      // In native code, which leaves no traceback.
};

// A message that Stoker knows, and the values in it.
struct Message {
  MessageKind kind = MessageKind::Traceback;
  std::string file;
  std::int64_t line = 0;
  std::optional<int> printed_by;  // The rank in the launcher's prefix.
  std::string host;               // From NCCL's prefix.
  std::string text;
  std::map<std::string, std::string, std::less<>> values;
  std::optional<Location> raised_at;  // The user's innermost line, for a traceback.
  std::int64_t lines_after = 0;       // In its file, after its last repeat.
  std::int64_t repeats = 1;

  std::string value(std::string_view name) const {
    const auto found = values.find(name);
    return found == values.end() ? "" : found->second;
  }
};

// The known messages of one job's logs, in order.
struct Log {
  std::vector<Message> messages;
  std::set<int> ranks;  // Those that printed anything.
  std::vector<std::string> warnings;

  std::vector<const Message*> of(MessageKind kind) const {
    std::vector<const Message*> found;
    for (const Message& message : messages) {
      if (message.kind == kind) found.push_back(&message);
    }
    return found;
  }
};

}  // namespace stoker::model
