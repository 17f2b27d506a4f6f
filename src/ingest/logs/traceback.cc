#include "ingest/logs/traceback.h"

#include "base/pattern.h"
#include "base/secrets.h"
#include "base/text.h"
#include "ingest/logs/masked_message.h"
#include "model/evidence/source.h"

namespace stoker::ingest {
namespace {

// A line by itself may be the inside or the end of a string, or another program's output.
std::string mask_lone_line(std::string_view line) {
  static const Pattern statement(
      R"re(^(?:\w+ )?[\w.]+(?:, \w+)*(?:[(\[]| [-+*/]?= )|^(?:for|if|elif|while|with|return|raise|assert|import|from|yield|del) )re");
  static const Pattern doubtful(R"re(\{|"""|\'\'\'|["']\*\*\*$)re");
  const std::string masked(trim(mask_python(line)));
  return statement.found_in(masked) && !doubtful.found_in(masked) ? masked : mask_secrets(masked);
}

}  // namespace

void read_traceback(std::string_view text, model::Message& message) {
  constexpr std::size_t kLongestText = 300;
  constexpr int kMostStrayLines = 200;
  static const Pattern frame(R"re(File "([^"]+)", line (\d+), in (\S+))re");
  static const Pattern exception(
      R"((?:^|[\]:)] ?)([A-Za-z_][\w.]*(?:Error|Exception|Interrupt|Exit))(?::\s*(.*)|\s*)$)");
  static const Pattern indented(R"((^|[\]:)] ?)    \S)");
  const std::string own_prefix =
      message.printed_by ? "[rank" + std::to_string(*message.printed_by) + "]:" : "";
  bool after_users_frame = false;
  int strays = 0;

  for (const std::string_view line : split(text, '\n')) {
    if (contains(line, "[rank") && (own_prefix.empty() || !contains(line, own_prefix))) continue;
    if (line.data() != text.data() && contains(line, "Traceback (most recent")) return;
    const bool shows_source = std::exchange(after_users_frame, false);
    if (const auto place = frame.groups_in(line)) {
      if (!model::is_user_file((*place)[0])) continue;
      message.raised_at =
          model::Location{{mask_urls((*place)[0]), parse_integer<int>((*place)[1]).value_or(0),
                           std::string((*place)[2])}};
      after_users_frame = true;
    } else if (indented.found_in(line.substr(0, line.find("    ") + 5)) && contains(line, "    ")) {
      if (shows_source && message.raised_at)
        message.raised_at->text =
            shorten(mask_lone_line(trim(line.substr(line.find("    ")))), kLongestText);
    } else if (const auto raised = exception.groups_in(line)) {
      message.values["type"] = (*raised)[0];
      message.values["text"] = shorten(mask_message((*raised)[1]), kLongestText);
      return;
    } else if (++strays > kMostStrayLines) {
      return;
    }
  }
}

}  // namespace stoker::ingest
