#include "attribution/syntax.h"
#include "base/secrets.h"
#include "base/text.h"
#include "examine/examine.h"
#include "fuzz/targets.h"
#include "probe/hook_ring.h"
#include "probe/procfs.h"
#include "probe/python/line_table.h"
#include "probe/storage.h"
#include "report/html.h"
#include "report/terminal.h"
#include "tune/settings_file.h"

namespace stoker::fuzz {
namespace {

// The kind is told from the content, so these targets differ only in their seeds.
void report_on(std::string_view input) {
  const model::Diagnosis diagnosis =
      examine::examine({as_file("evidence_0", input)}, {.wants_timeline = true});
  touch(report::to_terminal(diagnosis, {}, ""));
  touch(report::to_html(diagnosis));
}

void read_settings(std::string_view input) {
  if (input.starts_with("--set ")) {
    for (const auto& [key, value] : settings::parse_assignments(input.substr(6)))
      touch(settings::parse_value(key, value));
    return;
  }
  const tune::Settings settings = tune::parse_settings(input, "stoker.toml");
  if (tune::parse_settings(tune::format_settings(settings, ""), "copy") != settings) std::abort();
}

void read_source(std::string_view input) {
  const std::string stripped = model::strip_literals(input);
  const std::vector<std::string_view> lines = split(stripped, '\n');
  const std::vector<std::string> code(lines.begin(), lines.end());
  const attribution::Script script(code);
  for (const int line : {0, 1, static_cast<int>(code.size()) / 2, static_cast<int>(code.size())}) {
    for (const attribution::Name& name : script.names_at(line)) touch(name.path);
    for (const attribution::Name& name : script.names_around(line)) touch(name.operand);
  }
  touch(shorten(printable(mask_secrets(input)), 40));
}

// What the recorder reads of a live process, which can hold anything.
void read_process(std::string_view input) {
  probe::parse_stat(input);
  probe::parse_schedstat(input);
  probe::keyed_value(input, "MemTotal");
  probe::mount_of(input, "/data/file");
  for (const int minor : {10, 11}) probe::python::LineTable(input, 1, minor).line_of(100);
  std::string slots(input);
  slots.resize(64 * sizeof(probe::HookSlot));
  probe::HookEvents events;
  if (const auto ring = probe::HookRing::open(as_file("ring", slots))) ring->drain(events, true);
}

}  // namespace

const std::map<std::string, Target>& evidence_targets() {
  static const std::map<std::string, Target> targets = {
      {"trace", report_on},    {"xplane", report_on},    {"dump", report_on},
      {"log", report_on},      {"recording", report_on}, {"settings", read_settings},
      {"source", read_source}, {"process", read_process}};
  return targets;
}

}  // namespace stoker::fuzz
