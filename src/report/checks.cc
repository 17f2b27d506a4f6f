#include "report/checks.h"

#include <fmt/core.h>

#include <array>

#include "report/json_text.h"

namespace stoker::report {
namespace {

std::pair<const char*, Ink> look_of(model::Fitness fitness) {
  constexpr std::array<std::pair<const char*, Ink>, 4> kLooks = {
      {{"problem", Ink::Red}, {"warning", Ink::Yellow}, {"unknown", Ink::Dim}, {"ok", Ink::Green}}};
  return kLooks[static_cast<int>(fitness)];
}

}  // namespace

std::string checks_to_terminal(const std::vector<model::Check>& checks, Style style) {
  Page page(style);
  for (const model::Check& check : checks) {
    const auto [name, ink] = look_of(check.fitness);
    page.write(fmt::format("{:<9}", name), ink)
        .write(fmt::format("{:<13}", check.topic), Ink::Bold)
        .wrap(check.text)
        .end_line();
    if (!check.fix.empty())
      page.write(fmt::format("{:>27}", "Fix: "), Ink::Green).wrap(check.fix).end_line();
  }
  return page.text();
}

std::string checks_to_json(const std::vector<model::Check>& checks) {
  Json list = Json::array();
  model::Fitness worst = model::Fitness::Ok;
  for (const model::Check& check : checks) {
    if (check.fitness != model::Fitness::Unknown) worst = std::min(worst, check.fitness);
    list.push_back({{"topic", check.topic},
                    {"status", look_of(check.fitness).first},
                    {"text", check.text},
                    {"fix", check.fix.empty() ? Json() : Json(check.fix)}});
  }
  return dump({{"schema", 1}, {"status", look_of(worst).first}, {"checks", list}}, 2) + "\n";
}

}  // namespace stoker::report
