#include "report/load_text.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"

namespace stoker::report {

std::string process_row(const model::ProcessSummary& process) {
  const auto share = [](std::optional<double> value) {
    return value ? format_percent(*value) : "-";
  };
  const auto size = [](std::optional<double> value, const char* per) {
    return value ? format_bytes(*value) + per : "-";
  };
  return fmt::format("{:>9}  {:<15} {:>5} {:>9} {:>9} {:>10} {:>10}", process.pid,
                     shorten(process.role, 15), share(process.cores), share(process.cpu_wait_share),
                     size(process.resident_bytes, ""), size(process.read_bytes_per_s, "/s"),
                     size(process.written_bytes_per_s, "/s"));
}

std::string describe_host(const model::HostSummary& host) {
  std::vector<std::string> parts;
  if (host.cores && host.job_cores)
    parts.push_back(fmt::format("the job uses {:.1f} of {} cores", *host.job_cores,
                                format_number(*host.cores)));
  if (host.other_cores) parts.push_back(fmt::format("others {:.1f}", *host.other_cores));
  if (host.throttled_share > 0.01) parts.emplace_back("held back by its CPU quota");
  if (host.available_bytes)
    parts.push_back(format_bytes(*host.available_bytes) + " of memory available");
  return join(parts, ", ");
}

}  // namespace stoker::report
