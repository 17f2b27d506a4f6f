#include "rules/failures/failures.h"

namespace stoker::rules {

Finding fault(Impact impact, Cause cause, std::optional<Observation<Form>> form) {
  return {.cause = cause, .form = std::move(form), .impact = impact};
}

Finding fault_in(const Message& message, Impact impact, Cause cause,
                 std::optional<Observation<Form>> form) {
  Finding finding = fault(impact, cause, std::move(form));
  if (!message.file.empty())
    finding.show(Clue::LogLine, file_name(message.file), message.line,
                 shorten(message.text, threshold::kLongestQuote));
  if (message.printed_by) finding.ranks = {*message.printed_by};
  return finding;
}

const Message* first_of(const Log& log, std::initializer_list<MessageKind> kinds) {
  for (const MessageKind kind : kinds) {
    if (const auto found = log.of(kind); !found.empty()) return found.front();
  }
  return nullptr;
}

void blame_odd_calls(Finding& finding,
                     const std::map<std::pair<std::string, std::string>, std::set<int>>& callers) {
  std::map<std::pair<std::string, std::string>, std::size_t> sizes;
  for (const auto& [call, ranks] : callers) sizes[call] = ranks.size();
  const auto calls = largest_first(sizes);
  std::set<int> odd;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const std::set<int>& ranks = callers.at(calls[i].first);
    if (i > 0 || calls[0].second == calls[1].second) odd.insert(ranks.begin(), ranks.end());
    if (i < threshold::kMostNamed)
      finding.show(Clue::Called, Ranks{{ranks.begin(), ranks.end()}}, calls[i].first.first,
                   calls[i].first.second);
  }
  finding.cause = Cause::CollectiveMismatch;
  finding.take_form(Form::DifferentCalls);
  finding.ranks.assign(odd.begin(), odd.end());
  finding.advise(Advice::SameCollectives);
}

void show_shared_memory(Finding& finding, const Run& run) {
  const auto measured = std::find_if(run.host_usage.rbegin(), run.host_usage.rend(),
                                     [](const auto& each) { return each.shm_bytes; });
  if (measured != run.host_usage.rend())
    finding.show(Clue::SharedMemorySize, Bytes{1.0 * measured->shm_bytes.value_or(0)});
}

}  // namespace stoker::rules
