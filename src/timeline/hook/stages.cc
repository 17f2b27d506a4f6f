#include <algorithm>

#include "attribution/libraries.h"
#include "base/pattern.h"
#include "base/statistics.h"
#include "base/text.h"
#include "model/thresholds.h"
#include "timeline/hook/import.h"

namespace stoker::timeline {
namespace {

using StageKind = model::LoadingStage::Kind;

// A function that, of all the transforms, only one runs.
struct TransformCode {
  std::string transform;
  int first_line = 0;
  int last_line = 0;
};
using TransformCodes = std::multimap<std::pair<std::string, std::string>, TransformCode>;

TransformCodes read_transforms(std::span<const model::Process* const> loading) {
  TransformCodes codes;
  for (const model::Process* process : loading) {
    for (const model::Note* note : process->notes_on("transform"))
      codes.insert({{note->text("file"), note->text("function")},
                    {note->text("name"), static_cast<int>(note->integer("first").value_or(0)),
                     static_cast<int>(note->integer("last").value_or(0))}});
  }
  return codes;
}

std::string transform_in(const model::Stack& stack, const TransformCodes& codes) {
  for (const model::Frame* frame : stack) {
    const auto [first, last] = codes.equal_range({frame->file, frame->function});
    for (auto each = first; each != last; ++each) {
      if (frame->line >= each->second.first_line && frame->line <= each->second.last_line)
        return each->second.transform;
    }
  }
  return "";
}

bool passes_through(const model::Stack& stack, const Pattern& library) {
  return std::ranges::any_of(stack, [&](const model::Frame* frame) {
    return library.found_in(std::string(model::import_path(frame->file)) + ":" + frame->function);
  });
}

model::LoadingStage stage_of(const model::Stack& stack, const TransformCodes& codes,
                             const attribution::Program& program) {
  static const Pattern opens(
      R"(^(PIL/Image\.py:open|h5py/_hl/files\.py:.*|zipfile.*:__init__|tarfile\.py:open|soundfile\.py:(__init__|close))$)");
  static const Pattern decodes(
      R"(^(PIL/ImageFile\.py:load|h5py/_hl/dataset\.py:__getitem__|numpy/lib/_?(npyio|format).*|soundfile\.py.*|wave\.py.*)$)"
      R"(|^(scipy/io|torchaudio/(_?backend|io)|torchvision/io|torchcodec|decord|imageio|nibabel|pydicom|tifffile)/)"
      R"(|^librosa/core/audio\.py:load$|^datasets/features/\w+\.py:decode_example$)");
  static const Pattern formats(R"(^datasets/formatting/)");
  if (passes_through(stack, opens)) return {StageKind::Open};
  if (passes_through(stack, decodes)) return {StageKind::Decode};
  if (std::string name = transform_in(stack, codes); !name.empty())
    return {StageKind::Transform, std::move(name)};
  if (attribution::is_in_collate(stack)) return {StageKind::Collate};
  const int user = model::innermost_user_frame(stack);
  if (passes_through({stack.begin() + (user + 1), stack.end()}, formats))
    return {StageKind::Format};
  if (attribution::is_decoding(*stack.back())) return {StageKind::Decode};
  if (user + 1 < std::ssize(stack)) return {};
  // Native code has no frames, so the line's names must tell.
  const attribution::Names names = program.names_at(*stack.back());
  if (names.call({"imread", "imdecode", "fromfile", ".grab", ".retrieve", "decode_image",
                  "decode_jpeg"}) ||
      names.use({"CAP_PROP_POS_FRAMES", "CAP_PROP_POS_MSEC"}))
    return {StageKind::Decode};
  return {names.call({"open", "VideoCapture"}) ? StageKind::Open : StageKind::Other};
}

model::Stack from_fetch(model::Stack stack) {
  stack.erase(stack.begin(), stack.begin() + std::max(attribution::loading_frame(stack), 0));
  return stack;
}

}  // namespace

std::vector<model::LoadingStage> stages_of(const Loader& loader,
                                           std::span<const model::Process* const> loading,
                                           const Timeline& timeline) {
  if (loader.profile.samples < threshold::kFewestSamples) return {};
  const TransformCodes codes = read_transforms(loading);
  std::map<std::pair<StageKind, std::string>, double> shares;
  for (const auto& [id, count] : loader.profile.stacks) {
    const model::LoadingStage stage =
        stage_of(from_fetch(timeline.stacks.stack(id)), codes, timeline.program);
    shares[{stage.kind, stage.transform}] += ratio(count, loader.profile.samples);
  }
  std::vector<model::LoadingStage> stages;
  for (const auto& [stage, share] : largest_first(shares))
    stages.push_back({stage.first, stage.second, share});
  return stages;
}

std::optional<Loader::Reopening> reopening_in(std::span<const model::Process* const> loading,
                                              const Loader& loader, const Timeline& timeline) {
  // A handle that is kept would keep these too: the arrays that were looked up, and their readers.
  static const Pattern looks_up(R"(^h5py/_hl/(group\.py|base\.py:__get__|dataset\.py:__init__))");
  for (const model::Process* process : loading) {
    const model::Note* note = process->last_note_on("reopened");
    const std::optional<model::Frame> place = note == nullptr ? std::nullopt : note->place();
    if (!place) continue;
    int samples = 0;
    for (const auto& [id, count] : loader.profile.stacks) {
      const model::Stack stack = from_fetch(timeline.stacks.stack(id));
      const int user = model::innermost_user_frame(stack);
      const bool opens = user >= 0 && *stack[user] == *place &&
                         stage_of(stack, {}, timeline.program).kind != StageKind::Decode;
      if (opens || passes_through(stack, looks_up)) samples += count;
    }
    return {{timeline.program.locate(*place), ratio(samples, loader.profile.samples)}};
  }
  return std::nullopt;
}

}  // namespace stoker::timeline
