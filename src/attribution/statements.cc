#include "attribution/statements.h"

#include <algorithm>

#include "attribution/libraries.h"

namespace stoker::attribution {
namespace {

bool uses_tensors(Names names) {
  return names.call({".backward", ".cuda", ".to", ".item"}) ||
         std::any_of(names.begin(), names.end(), [](const Name& name) {
           return name.first() != name.path &&
                  Name{std::string(name.first())}.is(
                      {"torch", "F", "nn", "tf", "keras", "jax", "jnp"});
         });
}

bool uses_host_library(const Script& script, Names names) {
  return std::any_of(names.begin(), names.end(), [&](const Name& name) {
    // It may have come with an `import *`.
    const std::string_view package =
        name.first() == "np" ? "numpy" : script.package_of(name.first());
    const bool is_library =
        (is_host_package(package) && package != "random") || package == "os" || name.path == "open";
    // As in `scores / np.sqrt(size)`, which is a tensor operation.
    const bool is_scalar =
        name.is({"sqrt", "log", "log2", "prod", "ceil", "floor", "pi", "e", "inf", "nan"});
    return is_library && !is_scalar && (name.is_called || name.first() != name.path);
  });
}

bool saves(Names names) {
  return names.call({"pickle.dump", "pickle.dumps", "dill.dump", "dill.dumps", "joblib.dump",
                     "torch.save", "np.save", "jnp.save", "state_dict", ".tofile"});
}

bool writes(Names names) {
  return names.call({".write", ".writelines", ".writerow", ".writerows", ".write_text",
                     ".write_bytes", ".flush", ".commit", "os.fsync", "os.fdatasync", "json.dump",
                     "json.dumps"});
}

}  // namespace

bool computes_on_host(const Script& script, int line, bool in_model) {
  if (uses_tensors(script.names_at(line))) return false;
  const Names function = script.names_around(line);
  const bool leaves_tensors = !in_model || function.call({".numpy"});
  return (leaves_tensors && uses_host_library(script, function) && !uses_tensors(function)) ||
         uses_host_library(script, script.names_at(line));
}

bool copies_to_device(Names names) {
  return names.call({".cuda", ".pin_memory"}) ||
         std::any_of(names.begin(), names.end(), [](const Name& name) {
           return name.is({".to"}) &&
                  (name.operand == "\"" ||
                   NameWords(name.operand).has({"device", "dev", "gpu", "rank"}));
         });
}

std::optional<Work> output_at(const Script& script, int line) {
  const Names own = script.names_at(line);
  if (saves(own)) return Work::Checkpoint;
  if (own.call({"print"})) return Work::Logging;
  Names context = own;
  bool is_output = writes(own);
  for (const Statement* each : script.statements_around(line)) {
    if (each->keyword != "with" || !script.names_in(each->first, each->last).call({"open"}))
      continue;
    context = script.names_in(each->first, each->end);
    is_output |= line <= each->last;
  }
  if (!is_output) return std::nullopt;
  if (saves(context)) return Work::Checkpoint;
  return writes(context) || context.call({"print"}) ? std::optional(Work::Logging) : std::nullopt;
}

bool is_text_for_output(const Script& script, int line) {
  const Names function = script.names_around(line);
  return script.statements().empty() || function.call({".post", ".put", "print"}) ||
         std::any_of(function.begin(), function.end(), [](const Name& name) {
           return NameWords(name.path).has(
               {"write", "writelines", "writerow", "log", "logger", "logging", "logs"});
         });
}

}  // namespace stoker::attribution
