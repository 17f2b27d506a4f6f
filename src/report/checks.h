#pragma once

#include "model/result/machine.h"
#include "report/page.h"

namespace stoker::report {

std::string checks_to_terminal(const std::vector<model::Check>& checks, Style style);
std::string checks_to_json(const std::vector<model::Check>& checks);

}  // namespace stoker::report
