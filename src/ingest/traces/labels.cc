#include "ingest/traces/labels.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <protozero/pbf_reader.hpp>
#include <span>

#include "base/file.h"
#include "base/pattern.h"
#include "base/secrets.h"
#include "base/text.h"

namespace stoker::ingest {
namespace {

using Overwrites = std::vector<std::pair<const char*, std::string>>;

Overwrites labels_in_json(std::string_view json) {
  // The profiler does not always escape a label's quotes.
  static const Pattern annotation(
      R"re((?s)"cat": ?"(?:gpu_)?user_annotation",\s*"name": ?"(.*?"),\s*"pid")re");
  Overwrites overwrites;
  std::map<std::string_view, std::string> masked;
  for (const auto& groups : annotation.all_groups_in(json)) {
    const std::string_view label = groups[0].substr(0, groups[0].size() - 1);
    const auto [entry, added] = masked.try_emplace(label);
    if (added) entry->second = mask_label(label);
    if (entry->second == label) continue;
    std::string text = printable(entry->second.substr(0, label.size()));
    std::erase_if(text, [](char c) { return c == '"' || c == '\\'; });
    text.append("\"").resize(groups[0].size(), ' ');
    overwrites.emplace_back(label.data(), std::move(text));
  }
  return overwrites;
}

// Visits the fields that are reached by a path of field numbers.
template <typename Visit>
void visit_fields(std::string_view message, std::span<const int> path, const Visit& visit) {
  if (path.empty()) return visit(message);
  for (protozero::pbf_reader reader(message.data(), message.size());
       reader.next(path.front(), protozero::pbf_wire_type::length_delimited);) {
    const protozero::data_view field = reader.get_view();
    visit_fields({field.data(), field.size()}, path.subspan(1), visit);
  }
}

// Nothing marks the job's own labels here, but the frameworks' names for host work are one word.
Overwrites labels_in_xplane(std::string_view space) {
  constexpr int kPlanes[] = {1}, kName[] = {2}, kEventNames[] = {4, 2, 2};
  const std::vector<int> kOtherTexts[] = {{4, 2, 4}, {4, 2, 5, 5}, {5, 2, 2}, {3, 4, 4, 5}};
  Overwrites overwrites;
  const auto overwrite = [&](std::string_view text, std::string masked) {
    if (masked == text) return;
    masked.resize(text.size(), ' ');
    overwrites.emplace_back(text.data(), std::move(masked));
  };
  visit_fields(space, kPlanes, [&](std::string_view plane) {
    bool is_host = false;
    visit_fields(plane, kName, [&](std::string_view name) { is_host = name == "/host:CPU"; });
    visit_fields(plane, kEventNames, [&](std::string_view name) {
      overwrite(name, is_host && contains(name, " ") ? mask_label(name) : mask_urls(name));
    });
    for (const std::vector<int>& path : kOtherTexts)
      visit_fields(plane, path, [&](std::string_view text) { overwrite(text, mask_urls(text)); });
  });
  return overwrites;
}

}  // namespace

std::string mask_label(std::string_view label) {
  static const Pattern frameworks(
      R"(^(enumerate\(DataLoader\)#\w+\.__next__|Optimizer\.(step|zero_grad)#\w+\.\w+|ProfilerStep#\d+)"
      R"(|(nccl|gloo):\w+|(aten|c10d|torch|autograd)::[\w:]+|\w+Backward\d*|[\w.<>]+ \(dynamo_timed\))"
      R"(|record_param_comms|Torch-Compiled Region: [\d/]+|\$[\w.]+:\d+ \w+)$)");
  return frameworks.found_in(label) ? std::string(label) : mask_secrets(label);
}

bool mask_labels_in_file(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  const off_t size = lseek(file.get(), 0, SEEK_END);
  if (size <= 0) return size == 0;
  void* const mapping = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (mapping == MAP_FAILED) return false;
  const std::string_view bytes(static_cast<const char*>(mapping), size);
  bool is_done = true;
  try {
    for (const auto& [place, text] :
         path.ends_with(".json") ? labels_in_json(bytes) : labels_in_xplane(bytes)) {
      is_done &=
          pwrite(file.get(), text.data(), text.size(), place - bytes.data()) == std::ssize(text);
    }
  } catch (const protozero::exception&) {
    is_done = false;
  }
  munmap(mapping, size);
  return is_done;
}

}  // namespace stoker::ingest
