#include "ingest/logs/shapes.h"

#include <cctype>

#include "base/secrets.h"
#include "base/text.h"

namespace stoker::ingest {
namespace {

using Kind = model::MessageKind;

// In a wording, {name} is a value, «a|b» gives alternatives, and … stands for a little of anything.
// A value is a number, or by its prefix: {$size}, {@word}, {#numbers}, {%interfaces}, or {*text} to
// the end of the line.
struct Wording {
  Kind kind;
  std::string_view text;
};

constexpr Wording kWordings[] = {
    {Kind::CollectiveTimeout,
     "[Rank {rank}] Watchdog caught collective operation timeout: WorkNCCL(«SeqNum={sequence}, |»"
     "OpType={@operation}, «NumelIn={elements}, |TensorShape=[[{#shape}]], "
     "|»…Timeout(ms)={timeout_ms})"},
    // The NCCL backend that PyTorch has rewritten, and TorchComms.
    {Kind::CollectiveTimeout,
     "[TC][rank={rank}]«[name={@group}]|» «Aborting process on rank {again} due to timeout|"
     "Aborting process due to timeout|Operation timed out after»"},
    {Kind::CollectiveTimeout,
     "Watchdog caught collective operation timeout: NCCL operation timed out"},
    {Kind::WatchdogStuck, "Rank {rank}] Heartbeat monitor timed out!"},
    {Kind::GroupProgress,
     "[PG «ID |»{group} …Rank {rank}] …«l|L»ast enqueued «NCCL |»work: {enqueued}, last completed "
     "«NCCL |»work: {completed}"},
    {Kind::WatchdogStuck,
     "Rank {rank}] ProcessGroupNCCL's watchdog got stuck for {seconds} seconds"},
    {Kind::GlooTimeout, "Timed out waiting {timeout_ms}ms for {@operation} operation to complete"},
    {Kind::GlooTimeout, "Application timeout caused pair closure"},
    {Kind::GlooTimeout, "successfully reached monitoredBarrier, but received errors"},
    {Kind::PeerClosed, "Connection closed by peer ["},
    {Kind::MissedBarrier, "Rank«s|» {#ranks} failed to pass monitoredBarrier"},
    {Kind::RendezvousTimeout, "seconds waiting for clients. {joined}/{expected} clients joined"},
    {Kind::RendezvousTimeout, "client socket has timed out after …while trying to connect to ("},
    {Kind::RendezvousTimeout, "wait timeout after {timeout_ms}ms, keys:"},

    {Kind::Network, "NCCL INFO Using network {@network}"},
    {Kind::SocketInterface, "NCCL INFO NET/Socket : Using {%interfaces}"},
    {Kind::SocketInterface, "NCCL INFO NET : Using interface {%interfaces}"},
    {Kind::SocketChannel, "«[send]|[receive]» via NET/Socket/"},
    {Kind::InfinibandMissing, "«NET/IB : No device found|Failed to open libibverbs»"},
    {Kind::InfinibandDisabled, "NCCL_IB_DISABLE set by environment to 1"},
    {Kind::Communicator, " rank {rank} n«r|R»anks {ranks} «nNodes {nodes} |cudaDev»"},
    {Kind::NoInterface, "Bootstrap : no socket interface found"},
    {Kind::InterfaceSetting, "NCCL_SOCKET_IFNAME set by environment to {%value}"},

    {Kind::TorchOutOfMemory,
     "«CUDA|HIP» out of memory. Tried to allocate {$wanted} «(GPU {gpu}; {$total} total capacity; "
     "{$allocated} already allocated; {$free} free; «{$allowed} allowed; |»«{$unallocated} "
     "cached|{$reserved} reserved»|. GPU {gpu} has a total capac«ity|ty» of {$total} of which "
     "{$free} is "
     "free.|»"},
    {Kind::OtherGpuProcess, "Process {pid} has {$size} memory in use"},
    {Kind::OwnGpuMemory, "non-PyTorch memory, this process has {$own} memory in use"},
    {Kind::OwnGpuMemory,
     "«{$allowed} allowed; |»Of the allocated memory {$allocated} is allocated by PyTorch, …and "
     "{$unallocated} is reserved by PyTorch but unallocated"},
    {Kind::AllocatorFailed,
     "«Allocator ({@allocator}) r|R»an out of memory trying to allocate {$wanted} «(rounded|. See "
     "logs|. Current allocation»"},
    {Kind::TensorOutOfMemory,
     "OOM when allocating tensor with shape[{#shape}]« and type {@type} on "
     "{@device}|»"},
    {Kind::TensorOutOfMemory, "Dst tensor is not initialized"},
    {Kind::TensorOutOfMemory, "RESOURCE_EXHAUSTED: Out of memory while trying to allocate"},

    {Kind::SharedMemoryFull, "unable to allocate shared memory(shm) for file <"},
    {Kind::SharedMemoryFull, "unable to write to file </torch_"},
    {Kind::WorkerBusError, "Unexpected bus error encountered in worker"},
    {Kind::WorkerSignalled, "DataLoader worker (pid {pid}) is killed by signal: {*signal}"},
    {Kind::WorkerSignalled, "Unexpected {@signal} fault encountered in worker"},
    {Kind::WorkerExited,
     "DataLoader worker (pid«(s)|» {#pid}) exited unexpectedly« with exit code {code}|»"},
    {Kind::WorkerExited, "Pin memory thread exited unexpectedly"},
    {Kind::WorkerTimeout, "DataLoader timed out after {seconds}"},
    {Kind::TooManyOpenFiles, "Too many open files. Communication with the workers"},
    {Kind::WorkerNotPicklable, "Got pickle error when attempting to start a worker"},
    {Kind::TooManyWorkers,
     "This DataLoader will create {workers} worker processes in total. Our suggested max number of "
     "worker in current system is {cores}"},

    {Kind::Placement, "Executing op {@operation} in device /job:{@device}"},
    {Kind::Placement, ": ({@operation})«:|» /job:{@device}"},
    {Kind::Placement, "placer.cc:{line}] {@node} /job:{@device}"},
    {Kind::GpuCreated,
     "Created «TensorFlow device (|device »/«job:localhost/replica:0/task:0/|»«device:GPU|gpu»:"},
    {Kind::GpuSkipped, "«Skipping registering GPU devices|failed call to cuInit»"},
    {Kind::GpuSkipped,
     "GPU may be present on this machine, but a CUDA-enabled jaxlib is not installed"},
    {Kind::LibraryMissing, "Could not load dynamic library '{@library}'"},
    {Kind::Retracing,
     "{times} out of the last {calls} calls to <«function |»{@function}…triggered tf.function "
     "retracing"},
    {Kind::RecompileLimit, "torch._dynamo hit config.«recompile|cache_size»_limit ({limit})"},
    {Kind::Recompiled, "triggered by the following guard failure"},
    {Kind::Traceback, "Traceback (most recent call last):"},
    {Kind::Traceback, "File \"…\", line {first_line}, in "},
    {Kind::Crash, "Fatal Python error: {*text}"},
    {Kind::Crash, "thread terminated with exception: CUDA error: {*text}"},
};

constexpr std::string_view kLineBreak = R"(\n?)";

std::string_view pattern_of_value(char prefix) {
  switch (prefix) {
    case '$': return R"((\d[\d.\n]*\s*(?:[KMGT]\n?i\n?B|bytes|B)))";
    case '@': return R"(([\w./:<>-]+))";
    case '*': return R"(([^\n]{1,200}))";
    case '%': return R"(([\w^=,.:%<>\[\]-]{1,200}(?: \[\d+\][\w.:%<>-]+)*))";
    case '#': return R"(([\d,\s]*))";
    default: return R"((-?\d+))";
  }
}

std::string translate(std::string_view text, std::vector<Slot>& slots) {
  std::string pattern;
  const auto take = [&](std::string_view token) {
    if (!text.starts_with(token)) return false;
    text.remove_prefix(token.size());
    return true;
  };
  while (!text.empty()) {
    if (take("«")) {
      pattern += "(?:";
    } else if (take("»")) {
      pattern += ")";
    } else if (take("|")) {
      pattern += "|";
    } else if (take("…")) {
      pattern += R"(([^\[\n]*?\n?[^\[\n]*?\n?[^\[\n]*?))";
      slots.push_back({"", true});
    } else if (take(" ")) {
      pattern += R"(\s*)";
    } else if (take("{")) {
      const std::string_view name = text.substr(0, text.find('}'));
      const bool is_number = std::isalpha(static_cast<unsigned char>(name[0])) != 0;
      slots.push_back({std::string(name.substr(is_number ? 0 : 1)), name[0] == '*'});
      text.remove_prefix(name.size() + 1);
      // A value that more of the message follows may itself be wrapped.
      const bool may_wrap = !text.empty() && contains(",])'", text.substr(0, 1));
      pattern += !may_wrap || (!is_number && name[0] != '@') ? pattern_of_value(name[0])
                 : is_number                                 ? R"((-?\d[\d\n]*))"
                                                             : R"(([\w./:<>\n-]+))";
      if (!text.empty()) pattern += kLineBreak;
    } else {
      if (std::isalnum(static_cast<unsigned char>(text[0])) == 0) pattern += '\\';
      pattern += text[0];
      text.remove_prefix(1);
      if (!text.empty()) pattern += kLineBreak;
    }
  }
  return "(" + pattern + ")";
}

Shapes compile_shapes() {
  std::vector<Shape> all;
  std::vector<std::string> patterns;
  for (const auto& [kind, text] : kWordings) {
    std::vector<Slot> slots;
    patterns.push_back(translate(text, slots));
    all.push_back({kind, std::move(slots), Pattern(patterns.back().c_str())});
  }
  return {std::move(all), Pattern(join(patterns, "|").c_str())};
}

}  // namespace

std::string unwrapped(std::string_view text) {
  std::string joined(text);
  std::erase(joined, '\n');
  return joined;
}

std::string Shape::masked_text(const std::vector<std::string_view>& groups) const {
  std::string masked;
  const char* copied = groups[0].data();
  for (std::size_t i = 1; i < groups.size(); ++i) {
    if (!slots[i - 1].is_free_text || groups[i].empty()) continue;
    masked.append(copied, groups[i].data()).append(mask_secrets(unwrapped(groups[i])));
    copied = groups[i].data() + groups[i].size();
  }
  return masked.append(copied, groups[0].data() + groups[0].size());
}

const Shapes& known_shapes() {
  static const Shapes shapes = compile_shapes();
  return shapes;
}

}  // namespace stoker::ingest
