#include "ingest/logs/masked_message.h"

#include <map>

#include "base/secrets.h"
#include "ingest/logs/shapes.h"

namespace stoker::ingest {

std::string mask_message(std::string_view text) {
  const std::string without_urls = mask_urls(text);
  text = without_urls;
  std::map<std::size_t, std::pair<std::size_t, std::string>> known;  // By start: end, and text.
  for (const Shape& shape : known_shapes().all) {
    for (const auto& groups : shape.pattern.all_groups_in(text)) {
      const std::size_t start = groups[0].data() - text.data();
      known.try_emplace(start, start + groups[0].size(), shape.masked_text(groups));
    }
  }
  std::string masked;
  std::size_t done = 0;
  for (const auto& [start, message] : known) {
    if (start < done) continue;
    masked.append(mask_secrets(text.substr(done, start - done))).append(message.second);
    done = message.first;
  }
  return masked.append(mask_secrets(text.substr(done)));
}

}  // namespace stoker::ingest
