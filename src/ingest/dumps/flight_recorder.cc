#include "ingest/dumps/flight_recorder.h"

#include <nlohmann/json.hpp>
#include <set>

#include "base/pattern.h"
#include "base/secrets.h"
#include "base/text.h"
#include "ingest/dumps/plain_pickle.h"
#include "model/evidence/source.h"

namespace stoker::ingest {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kLargestDumpBytes = 64 << 20;
constexpr int kDeepestDump = 32;

const Json& member(const Json& object, const std::string& name) {
  static const Json absent;
  return object.is_object() && object.contains(name) ? object[name] : absent;
}

const Json& element(const Json& array, std::size_t index) {
  return array.is_array() && index < array.size() ? array[index] : member(Json(), "");
}

std::string text(const Json& value) {
  return value.is_string()   ? mask_urls(value.get<std::string>())
         : value.is_number() ? value.dump()
                             : "";
}

// The JSON form writes some numbers as strings.
std::optional<std::int64_t> integer(const Json& value) {
  return parse_integer<std::int64_t>(text(value));
}

std::vector<int> ranks_in(const Json& value) {
  static const Pattern number(R"((\d+))");
  std::string list = text(value);
  if (value.is_array()) {
    for (const Json& rank : value) list += text(rank) + ",";
  }
  std::vector<int> ranks;
  for (const auto& groups : number.all_groups_in(list)) {
    if (const auto rank = parse_integer<int>(groups[0])) ranks.push_back(*rank);
  }
  return ranks;
}

model::Collective read_collective(const Json& entry) {
  model::Collective collective{
      .group = text(element(member(entry, "process_group"), 0)),
      .sequence = integer(member(entry, "collective_seq_id"))
                      .value_or(integer(member(entry, "seq_id")).value_or(0)),
      .point_to_point = member(entry, "is_p2p") == true,
      .operation = text(member(entry, "profiling_name"))};
  if (collective.group.empty()) collective.group = text(member(entry, "pg_id"));
  std::vector<std::string> sizes;
  for (const Json& size : element(member(entry, "input_sizes"), 0)) sizes.push_back(text(size));
  collective.input = trim(join(sizes, "x") + " " + text(element(member(entry, "input_dtypes"), 0)));
  for (const Json& frame : member(entry, "frames")) {
    const std::string file = text(member(frame, "filename"));
    if (collective.called_at || !file.ends_with(".py") || !model::is_user_file(file)) continue;
    collective.called_at = {file, static_cast<int>(integer(member(frame, "line")).value_or(0)),
                            text(member(frame, "name"))};
  }
  return collective;
}

// An entry is retired when the recorder lets go of it, which also happens when it fails or times
// out, and on some backends as soon as it is issued. Only what follows it shows that it completed.
void find_unfinished(const Json& entries, model::FlightDump& dump) {
  std::set<std::string> tell_of_completion;
  for (const Json& entry : entries) {
    const model::Collective each = read_collective(entry);
    if (member(entry, "state") == "completed" || each.operation.starts_with("nccl"))
      tell_of_completion.insert(each.group);
  }
  std::set<std::string> went_on;
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    const model::Collective each = read_collective(*entry);
    const bool is_retired = member(*entry, "retired") == true;
    if (member(*entry, "state") == "completed") {
      went_on.insert(each.group);
    } else if (is_retired && !tell_of_completion.contains(each.group)) {
      if (went_on.insert(each.group).second && !each.point_to_point)
        dump.unconfirmed.push_back(each);
    } else if (!is_retired || !(went_on.contains(each.group) || each.point_to_point)) {
      dump.unfinished.push_back(each);
    }
  }
  std::ranges::reverse(dump.unfinished);
}

Json parse_dump(ByteStream& stream) {
  const std::string& path = stream.path();
  std::string bytes;
  stream.append_to(bytes, kLargestDumpBytes + 1);
  if (bytes.size() > kLargestDumpBytes)
    throw UnknownKind(path + ": over 64 MB, so not a flight recorder dump");
  if (bytes.starts_with('\x80')) return read_plain_pickle(bytes, path);
  const auto limit_depth = [&](int depth, Json::parse_event_t, Json&) {
    if (depth > kDeepestDump) throw Error(path + ": the JSON is nested too deeply");
    return true;
  };
  Json dump = Json::parse(bytes, limit_depth, false);
  if (dump.is_discarded()) throw Error(path + ": the JSON is cut short or damaged");
  return dump;
}

}  // namespace

model::FlightDump read_flight_dump(ByteStream& stream) {
  static const Pattern numbered(R"((\d+)\D*$)");
  const Json root = parse_dump(stream);
  model::FlightDump dump{stream.path()};
  if (!member(root, "entries").is_array() && !member(root, "pg_config").is_object())
    throw UnknownKind(dump.path + ": plain data, but not a flight recorder dump");
  const auto number = numbered.groups_in(file_name(dump.path));
  const auto rank = number ? parse_integer<int>(number->front()) : std::nullopt;
  if (!rank)
    throw Error(dump.path + ": a dump's name must end with its rank, as PyTorch writes it");
  dump.rank = *rank;

  if (const Json& groups = member(root, "pg_config"); groups.is_object()) {
    for (const auto& [name, group] : groups.items())
      dump.groups[mask_urls(name)] = {mask_secrets(text(member(group, "desc"))),
                                      ranks_in(member(group, "ranks"))};
  }
  for (const Json& entry : member(root, "entries")) {
    const model::Collective collective = read_collective(entry);
    model::GroupState& group = dump.groups[collective.group];
    if (group.description.empty())
      group.description = mask_secrets(text(element(member(entry, "process_group"), 1)));
    if (!collective.point_to_point) group.entered[collective.sequence] = collective;
  }
  find_unfinished(member(root, "entries"), dump);
  return dump;
}

}  // namespace stoker::ingest
