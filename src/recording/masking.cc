#include "recording/masking.h"

#include "base/pattern.h"
#include "base/secrets.h"
#include "base/text.h"
#include "ingest/logs/masked_message.h"

namespace stoker::recording {
namespace {

// The first group is Stoker's own words, or a name from the code; the job's text follows.
std::string mask_after(const Pattern& start, std::string_view text,
                       std::string (*mask)(std::string_view)) {
  const auto groups = start.groups_in(text);
  const std::size_t kept = groups ? groups->front().size() : 0;
  return std::string(text.substr(0, kept)) + mask(text.substr(kept));
}

// Why a function was compiled again: a value that changed, or torch.compile's guard, which is code.
std::string mask_reason(std::string_view reason) {
  static const Pattern changed(
      R"(^(the \w+ of \S+ went from |the shape of an argument went from ))");
  static const Pattern guard(R"(^((?:\d+/\d+: )?(?:tensor '[\w.\[\]']+' |L\['\w+'\])?))");
  return changed.found_in(reason) ? mask_after(changed, reason, mask_secrets)
                                  : mask_after(guard, reason, mask_python);
}

std::string mask_field(const std::string& topic, const std::string& name, const std::string& text) {
  static const Pattern own_words(R"(^([^:]*:?))");
  if (name == "message" || name == "causes" || name == "error") return ingest::mask_message(text);
  if (topic == "recompiled" && name == "reason") return mask_reason(text);
  if (topic == "trace" && name == "why") return mask_after(own_words, text, mask_secrets);
  if (name == "visible_gpus") return mask_variable("CUDA_VISIBLE_DEVICES", text);
  if (name == "rank") return mask_variable("RANK", text);
  return mask_urls(text);
}

// "python train.py, alice". Any argument that ended in ".py" was taken for the script.
std::string mask_description(std::string_view description) {
  const std::size_t user = std::min(description.rfind(", "), description.size());
  return mask_program(description.substr(0, user)).append(description.substr(user));
}

void mask_source(model::SourceFile& source) {
  // A string inside an f-string's field was left between two empty ones.
  static const Pattern nested(R"re(^(.*?\b[rR]?[fF][rR]?)""[^\s,.:;)\]}+%*].*(""[^"]*)$)re");
  for (std::string& line : source.code) {
    if (const auto groups = nested.groups_in(line))
      line = std::string(groups->front()).append(groups->back());
    line = model::strip_literals(line);
  }
  // A line that lay inside a string reads as code by itself, and then differs from the file's code.
  std::erase_if(source.text, [&](const auto& entry) {
    const auto& [line, text] = entry;
    return line < 1 || line > std::ssize(source.code) ||
           trim(model::strip_literals(text)) != trim(source.code[line - 1]);
  });
  for (auto& [line, text] : source.text) text = std::string(trim(mask_python(text)));
}

}  // namespace

void mask_note(model::Note& note) {
  for (auto& [name, text] : note.fields) text = mask_field(note.topic, name, text);
}

void mask_run(model::Run& run) {
  run.command = mask_secrets(run.command);
  for (model::Note& note : run.notes) {
    if (note.topic == "neighbour" || note.topic == "gpu_client")
      note.fields["name"] = mask_description(note.text("name"));
  }
  for (model::Process& process : run.processes) {
    process.name = mask_program(process.name);
    for (model::Note& note : process.notes) mask_note(note);
  }
  std::erase_if(run.sources, [](const auto& each) { return !model::is_python_file(each.first); });
  for (auto& [file, source] : run.sources) mask_source(source);
}

}  // namespace stoker::recording
