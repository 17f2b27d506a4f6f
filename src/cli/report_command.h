#pragma once

#include <string>
#include <vector>

namespace stoker::cli {

struct ReportOptions {
  std::vector<std::string> paths;
  bool json = false;
};

int report(const ReportOptions& options);

}  // namespace stoker::cli
