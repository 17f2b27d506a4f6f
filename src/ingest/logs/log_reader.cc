#include "ingest/logs/log_reader.h"

#include <algorithm>

#include "base/secrets.h"
#include "base/text.h"
#include "ingest/logs/plain_text.h"
#include "ingest/logs/shapes.h"
#include "ingest/logs/traceback.h"

namespace stoker::ingest {
namespace {

using model::Message;
using model::MessageKind;

constexpr std::size_t kBlockBytes = 128 << 10;
// No message or traceback that matters is longer.
constexpr std::size_t kLookAhead = 32 << 10;
constexpr std::size_t kLookBehind = 4 << 10;
constexpr std::size_t kLongestPrefix = 400;
constexpr std::size_t kMostMessagesOfAKind = 20'000;
constexpr int kHighestRank = 1 << 20;

const Pattern& rank_prefix() {
  static const Pattern prefix(R"(\[rank(\d+)\]:|\[\d+,(\d+)\]<std(?:out|err)>:)");
  return prefix;
}

std::optional<int> rank_in(const std::vector<std::string_view>& groups) {
  const auto rank = parse_integer<int>(groups[0].empty() ? groups[1] : groups[0]);
  return rank < kHighestRank ? rank : std::nullopt;
}

bool looks_like_a_log(std::string_view path, std::string_view head) {
  static const Pattern name(R"((?i)log|\.(out|err|o\d+|e\d+)(\.gz|\.zst)?$|std(out|err)|^/dev/)");
  static const Pattern text(
      R"((?i)\b(nccl|gloo|cuda|cudnn|tensorflow|torch|jax|epoch|loss|dataloader|traceback)\b)"
      R"(|\d\d:\d\d:\d\d|\dit/s|\[rank\d|(Error|Warning):|/job:\w+/replica)");
  return name.found_in(path.starts_with("/dev/") ? path : file_name(path)) || text.found_in(head);
}

// Python prints the tracebacks of errors that it then ignores.
bool is_harmless(std::string_view before_traceback) {
  static const Pattern ignored(R"((Exception ignored|--- Logging error ---)[^\n]*\n[^\n]*$)");
  return ignored.found_in(before_traceback.substr(
      before_traceback.size() - std::min(before_traceback.size(), kLongestPrefix)));
}

// Another process's output can hide a traceback's heading, and a log's tail can begin after it.
bool begins_traceback(std::string_view before_frame) {
  before_frame.remove_prefix(before_frame.size() - std::min(before_frame.size(), kLookBehind));
  return std::ranges::none_of(std::array{"most recent call", "\", line ", "Traceback of"},
                              [&](const char* earlier) { return contains(before_frame, earlier); });
}

class Scanner {
 public:
  Scanner(std::string file, model::Log& log) : file_(std::move(file)), log_(log) {}

  bool found_any() const { return found_any_; }

  // Takes the messages that start in the first `length` bytes.
  void scan(std::string_view text, std::size_t length) {
    for (const auto& groups : rank_prefix().all_groups_in(text.substr(0, length))) {
      if (const auto rank = rank_in(groups)) log_.ranks.insert(*rank);
    }
    std::size_t counted = 0;
    const auto count_lines_to = [&](std::size_t end) {
      line_ += std::count(text.begin() + std::exchange(counted, end), text.begin() + end, '\n');
    };
    for (auto& [start, message] : messages_in(text, length)) {
      count_lines_to(start);
      message.line = line_;
      keep(std::move(message));
    }
    count_lines_to(length);
  }

  void finish() {
    for (const auto& [index, line] : last_lines_) log_.messages[index].lines_after = line_ - line;
  }

 private:
  std::multimap<std::size_t, Message> messages_in(std::string_view text, std::size_t length) const {
    std::multimap<std::size_t, Message> found;
    if (!known_shapes().any.found_in(text)) return found;
    for (const Shape& shape : known_shapes().all) {
      for (const auto& groups : shape.pattern.all_groups_in(text)) {
        const std::size_t start = groups[0].data() - text.data();
        if (start >= length) break;
        if (shape.kind == MessageKind::Traceback && is_harmless(text.substr(0, start))) continue;
        const bool is_frame = shape.kind == MessageKind::Traceback && groups.size() > 1;
        if (is_frame && !begins_traceback(text.substr(0, start))) continue;
        Message message{
            .kind = shape.kind, .file = file_, .text = unwrapped(trim(shape.masked_text(groups)))};
        for (std::size_t i = 1; i < groups.size(); ++i) {
          const auto& [name, is_free_text] = shape.slots[i - 1];
          if (groups[i].empty() || name.empty()) continue;
          const std::string value = unwrapped(trim(groups[i]));
          message.values[name] = is_free_text ? mask_secrets(value) : value;
        }
        read_prefix(text.substr(0, start), message);
        if (shape.kind == MessageKind::Traceback)
          read_traceback(text.substr(start, kLookAhead), message);
        if (is_frame && !message.raised_at) continue;
        found.emplace(start, std::move(message));
      }
    }
    return found;
  }

  static void read_prefix(std::string_view before, Message& message) {
    static const Pattern nccl(R"(([\w.-]+):\d+:\d+ \[\d+\] )");
    before.remove_prefix(before.size() - std::min(before.size(), kLongestPrefix));
    before.remove_prefix(before.rfind('\n') + 1);
    if (const auto groups = rank_prefix().groups_in(before)) message.printed_by = rank_in(*groups);
    if (const auto groups = nccl.groups_in(before)) message.host = groups->front();
  }

  void keep(Message message) {
    found_any_ = true;
    auto key = std::tuple(message.kind, message.printed_by, message.host, message.values);
    if (const auto same = places_.find(key); same != places_.end()) {
      ++log_.messages[same->second].repeats;
      last_lines_[same->second] = line_;
    } else if (++counts_[message.kind] <= kMostMessagesOfAKind) {
      last_lines_[log_.messages.size()] = line_;
      places_.emplace(std::move(key), log_.messages.size());
      log_.messages.push_back(std::move(message));
    }
  }

  std::string file_;
  model::Log& log_;
  std::int64_t line_ = 1;
  bool found_any_ = false;
  std::map<MessageKind, std::size_t> counts_;
  std::map<std::size_t, std::int64_t> last_lines_;
  std::map<std::tuple<MessageKind, std::optional<int>, std::string, decltype(Message::values)>,
           std::size_t>
      places_;
};

}  // namespace

void read_log(ByteStream& stream, model::Log& log) {
  Scanner scanner(stream.path(), log);
  PlainText plain(stream.head());
  std::string text;
  bool is_log = false;
  for (bool first = true, more = true; more; first = false) {
    std::string bytes;
    stream.append_to(bytes, kBlockBytes);
    more = bytes.size() == kBlockBytes;
    plain.append(bytes, text);
    if (first) is_log = looks_like_a_log(stream.path(), text);
    std::size_t length = text.size() - (more ? std::min(text.size(), kLookAhead) : 0);
    // A block ends with a line, so that no message is parted from its prefix.
    if (const std::size_t end = text.rfind('\n', length);
        more && end != std::string::npos && end + kLookAhead > length)
      length = end + 1;
    scanner.scan(text, length);
    text.erase(0, length);
    if (!is_log && !scanner.found_any())
      throw UnknownKind(stream.path() + ": text, but not a training job's log");
  }
  scanner.finish();
  if (stream.broke_off()) log.warnings.push_back(stream.path() + " is cut short or damaged");
}

void read_messages(std::string_view text, model::Log& log) {
  Scanner("", log).scan(text, text.size());
}

}  // namespace stoker::ingest
