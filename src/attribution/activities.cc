#include "attribution/activities.h"

#include <algorithm>

#include "base/pattern.h"
#include "base/text.h"

namespace stoker::attribution {

bool is_importing(const model::Stack& stack) {
  return std::any_of(
      stack.begin() + (model::innermost_user_frame(stack) + 1), stack.end(),
      [](const model::Frame* frame) { return frame->file.starts_with("<frozen importlib"); });
}

bool builds_extension(const model::Stack& stack) {
  return std::ranges::any_of(stack, [](const model::Frame* frame) {
    return frame->file.ends_with("torch/utils/cpp_extension.py") ||
           contains(frame->file, "/op_builder/");
  });
}

bool waits_for_user(const model::Stack& stack) {
  static const Pattern shell(R"(^(ipykernel|IPython/terminal|_pyrepl|marimo)/|^code\.py$)");
  if (std::ranges::any_of(stack, [](const model::Frame* frame) {
        return frame->function == "interaction" && frame->file.ends_with("/pdb.py");
      }))
    return true;
  return model::innermost_user_frame(stack) < 0 && !is_importing(stack) &&
         std::ranges::any_of(stack, [](const model::Frame* frame) {
           return shell.found_in(model::import_path(frame->file));
         });
}

bool runs_without_gradients(const model::Stack& stack, const Program& program) {
  const auto switches_off = [](const Name& name) {
    return name.is({"no_grad", "inference_mode"}) ||
           (name.is({"set_grad_enabled"}) && name.operand == "False");
  };
  for (const model::Frame* frame : stack) {
    if (!program.sources().contains(frame->file)) continue;
    const Script& script = program.script(frame->file);
    for (const Statement* each : script.statements_around(frame->line)) {
      if (each->keyword == "with" &&
          std::ranges::any_of(script.names_in(each->first, each->last), switches_off))
        return true;
      if (each->keyword != "def") continue;
      for (; each != script.statements().data() && (--each)->keyword == "@";) {
        if (std::ranges::any_of(script.names_in(each->first, each->last), switches_off))
          return true;
      }
    }
  }
  return false;
}

bool steps_environment(const model::Stack& stack, const Program& program) {
  static const Pattern library(
      R"(^(gym|gymnasium|dm_env|dm_control|pettingzoo|envpool)/|/vec_env/)");
  const auto is_step = [](const Name& name) {
    return name.is_called && name.is({".step"}) &&
           NameWords(name.path).has({"env", "envs", "environment"});
  };
  return std::ranges::any_of(stack, [&](const model::Frame* frame) {
    return program.sources().contains(frame->file)
               ? std::ranges::any_of(program.names_at(*frame), is_step)
               : library.found_in(model::import_path(frame->file));
  });
}

std::optional<std::string_view> what_grows_by(const Name& name) {
  if (name.is_added_to || (name.is_assigned && name.operand == name.path)) return name.last();
  if (!name.is_called ||
      !name.is({".append", ".appendleft", ".extend", ".add", ".insert", ".setdefault", ".update"}))
    return std::nullopt;
  const std::vector<std::string_view> parts = split(name.path, '.');
  return parts[parts.size() - 2];
}

}  // namespace stoker::attribution
