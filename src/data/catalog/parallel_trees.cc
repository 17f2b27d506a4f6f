#include "data/catalog/parallel_trees.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "base/text.h"
#include "data/common/fail.h"
#include "data/common/lists.h"
#include "data/formats/text.h"

namespace stoker::data {
namespace {

// More folders than this side by side are classes.
constexpr std::size_t kMostParts = 16;

std::string singular(std::string_view name) {
  std::string lower = lower_case(name);
  if (lower.size() > 3 && lower.ends_with('s') && !lower.ends_with("ss")) lower.pop_back();
  return lower;
}

bool names_inputs(std::string_view name) {
  return is_one_of(singular(name), {"image", "img", "jpegimage", "leftimg8bit", "input", "img_dir",
                                    "wav", "audio"});
}

bool names_answers(std::string_view name) {
  return is_one_of(singular(name), {"mask", "label", "annotation", "ann", "ann_dir", "gt",
                                    "groundtruth", "ground_truth", "gtfine", "seg", "segmentation",
                                    "segmentationclass", "trimap", "target", "matte"});
}

// The files under one folder, by their paths within it.
struct Tree {
  std::string_view name;
  std::vector<const Catalog::File*> files;
};

std::string_view below(const Catalog& catalog, const Catalog::File& file, std::size_t prefix) {
  return catalog.key(file).substr(prefix);
}

// Whether all its files are of one type, and which.
std::string only_extension(const Catalog& catalog, const Tree& tree) {
  const auto type = [&](const Catalog::File* file) {
    const std::string extension = lower_case(extension_of(catalog.name(*file)));
    return extension == "jpeg" ? "jpg" : extension;
  };
  const std::string first = type(tree.files[0]);
  return std::all_of(tree.files.begin(), tree.files.end(),
                     [&](auto* file) { return type(file) == first; })
             ? first
             : "";
}

bool share_names(const Catalog& catalog, const Tree& a, const Tree& b, std::size_t parent) {
  std::unordered_set<std::string_view> names;
  for (const auto* file : a.files) names.insert(below(catalog, *file, parent + a.name.size()));
  const std::size_t shared = std::count_if(b.files.begin(), b.files.end(), [&](auto* file) {
    return names.contains(below(catalog, *file, parent + b.name.size()));
  });
  return 2 * shared > std::min(a.files.size(), b.files.size());
}

// Classes may use the same names for their files too, so that alone proves nothing.
bool are_parts(const Catalog& catalog, const Tree& a, const Tree& b, std::size_t parent) {
  if ((names_inputs(a.name) && names_answers(b.name)) ||
      (names_inputs(b.name) && names_answers(a.name)))
    return true;
  if (names_a_part(a.name) && names_a_part(b.name)) return share_names(catalog, a, b, parent);
  const auto type = [&](const Tree& tree) { return extension_of(catalog.name(*tree.files[0])); };
  if (type(a) == type(b)) return false;
  const std::string ours = only_extension(catalog, a);
  const std::string theirs = only_extension(catalog, b);
  return !ours.empty() && !theirs.empty() && ours != theirs && share_names(catalog, a, b, parent);
}

void look_within(const Catalog& catalog, const Tree& parent, std::size_t prefix) {
  std::map<std::string_view, Tree> trees;
  Tree* tree = nullptr;
  for (const Catalog::File* file : parent.files) {
    const std::string_view rest = below(catalog, *file, prefix);
    const std::size_t slash = rest.find('/');
    if (slash == std::string_view::npos) continue;
    const std::string_view name = rest.substr(0, slash);
    if (tree == nullptr || tree->name != name) (tree = &trees[name])->name = name;
    tree->files.push_back(file);
  }
  for (auto a = trees.begin(); a != trees.end() && trees.size() <= kMostParts; ++a) {
    for (auto b = std::next(a); b != trees.end(); ++b) {
      if (!are_parts(catalog, a->second, b->second, prefix)) continue;
      const std::string folder =
          fmt::format("{}/{}", catalog.origin, catalog.key(*parent.files[0]).substr(0, prefix));
      fail(
          "{0}: the folders {2} and {3} seem to hold parts of the same samples; give them as "
          "separate sources, each with its field's name: {4} {5}. If the folders of {0} are "
          "classes, give it as {6}",
          catalog.origin, folder, a->first, b->first,
          shell_quote(fmt::format("{0}={1}{0}", a->first, folder)),
          shell_quote(fmt::format("{0}={1}{0}", b->first, folder)),
          shell_quote("classes=" + catalog.origin));
    }
  }
  for (const auto& [name, within] : trees) look_within(catalog, within, prefix + name.size() + 1);
}

}  // namespace

bool names_a_part(std::string_view name) {
  return names_inputs(name) || names_answers(name) ||
         is_one_of(singular(name),
                   {"rgb", "depth", "alpha", "flow", "left", "right", "lr", "hr", "source",
                    "output", "clean", "noisy", "mix", "mixture", "vocal", "ref", "reference"});
}

void refuse_parallel_trees(const Catalog& catalog) {
  Tree all;
  all.files.reserve(catalog.files.size());
  for (const Catalog::File& file : catalog.files) all.files.push_back(&file);
  look_within(catalog, all, 0);
}

}  // namespace stoker::data
