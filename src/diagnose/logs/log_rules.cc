#include "diagnose/logs/log_rules.h"

#include <fmt/core.h>

#include "base/text.h"

namespace stoker::diagnose::logs {

model::Finding finding_from(std::string cause, std::string title, const model::Message& message) {
  constexpr std::size_t kLongestQuote = 170;
  model::Finding finding{
      .cause = std::move(cause), .title = std::move(title), .severity = model::Severity::Problem};
  if (!message.file.empty()) {
    finding.evidence.push_back(fmt::format("{}:{}: {}", file_name(message.file), message.line,
                                           shorten(message.text, kLongestQuote)));
  }
  if (message.printed_by) finding.ranks = {*message.printed_by};
  return finding;
}

const model::Message* first_of(const model::Log& log,
                               std::initializer_list<model::MessageKind> kinds) {
  for (const model::MessageKind kind : kinds) {
    if (const auto found = log.of(kind); !found.empty()) return found.front();
  }
  return nullptr;
}

}  // namespace stoker::diagnose::logs
