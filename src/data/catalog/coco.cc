#include "data/catalog/coco.h"

#include <simdjson.h>
#include <unordered_map>

#include "base/file.h"
#include "base/text.h"
#include "data/catalog/listed_files.h"
#include "data/common/fail.h"
#include "data/common/files.h"
#include "data/common/lists.h"

namespace stoker::data {
namespace {

namespace dom = simdjson::dom;

constexpr std::int64_t kMostNamedCategories = 100'000;

template <typename Wanted>
Wanted member_of(dom::element object, const char* name, const char* what) {
  Wanted value{};
  if (object[name].get(value) != simdjson::SUCCESS) fail("{} lacks a valid \"{}\"", what, name);
  return value;
}

// Some tools write 7 as "7" or 7.0.
std::string id_of(dom::element object, const char* name, const char* what) {
  const auto id = member_of<dom::element>(object, name, what);
  if (std::string_view text; id.get(text) == simdjson::SUCCESS) return std::string(text);
  const std::string number = simdjson::minify(id);
  return number.ends_with(".0") ? number.substr(0, number.size() - 2) : number;
}

std::int64_t number_of(dom::element object, const char* name, const char* what) {
  const auto number = parse_integer<std::int64_t>(id_of(object, name, what));
  if (!number) fail("the \"{}\" of {} is not a whole number", name, what);
  return *number;
}

struct Objects {
  std::string boxes;
  std::string labels;
  std::string crowds;
  std::string captions;
};

void add_annotation(dom::element annotation, Objects& objects) {
  if (std::string_view caption; annotation["caption"].get(caption) == simdjson::SUCCESS) {
    objects.captions.append(objects.captions.empty() ? "" : "\n").append(caption);
    return;
  }
  std::vector<double> box;
  for (const dom::element number : member_of<dom::array>(annotation, "bbox", "an annotation")) {
    if (number.get(box.emplace_back()) != simdjson::SUCCESS) box.clear();
  }
  if (box.size() != 4) fail("an annotation's \"bbox\" is not four numbers");
  for (const double corner : {box[0], box[1], box[0] + box[2], box[1] + box[3]})
    objects.boxes += bytes_of(static_cast<float>(corner));
  objects.labels += bytes_of(number_of(annotation, "category_id", "an annotation"));
  const bool has_crowd = annotation["iscrowd"].error() == simdjson::SUCCESS;
  objects.crowds += static_cast<char>(
      has_crowd && is_one_of(id_of(annotation, "iscrowd", "an annotation"), {"1", "true"}));
}

std::vector<std::string> category_names(dom::element root) {
  std::vector<std::string> names;
  dom::array categories;
  if (root["categories"].get(categories) != simdjson::SUCCESS) return names;
  for (const dom::element category : categories) {
    const auto id = number_of(category, "id", "a category");
    if (id < 0 || id > kMostNamedCategories) return {};
    names.resize(std::max<std::size_t>(names.size(), id + 1));
    names[id] = member_of<std::string_view>(category, "name", "a category");
  }
  return names;
}

// annotations/instances_train2017.json describes train2017/.
std::string folder_of_images(const std::string& path, std::vector<std::string> folders,
                             std::string_view first) {
  const std::string_view name = file_name(path).substr(0, file_name(path).rfind('.'));
  const std::string split(name.substr(name.rfind('_') + 1));
  for (const std::string& beside : {std::string(folders.front()), parent_folder(folders.front())}) {
    for (const std::string& folder : {split, "images/" + split, std::string("images")})
      folders.push_back(fmt::format("{}/{}", beside, folder));
  }
  for (const std::string& folder : folders) {
    if (!find_listed_file(folder, first).empty()) return folder;
  }
  fail("{} is not in {}; say where the images are with --root (or a Loader's root=)", first,
       folders.front());
}

}  // namespace

std::optional<Catalog> read_coco(const std::string& path, std::string_view text,
                                 const std::vector<std::string>& folders) {
  if (!trim(text).starts_with('{') || !contains(text, "\"images\"") ||
      !contains(text, "\"file_name\""))
    return std::nullopt;
  dom::parser parser;
  dom::element root;
  dom::array images;
  if (parser.parse(text.data(), text.size()).get(root) != simdjson::SUCCESS ||
      root["images"].get(images) != simdjson::SUCCESS)
    return std::nullopt;

  Catalog catalog{.origin = path, .label_field = "labels", .classes = category_names(root)};
  const std::uint16_t role = catalog.role_number({Format::Image, "image"});
  std::unordered_map<std::string, std::size_t> places;
  Column ids{"image_id"};
  for (const dom::element image : images) {
    const auto name = member_of<std::string_view>(image, "file_name", "an image");
    if (contains(name, {"\0", 1})) fail("an image's name holds a zero byte");
    if (catalog.roots.empty()) catalog.roots = {folder_of_images(path, folders, name)};
    const std::string found = contains(name, "\\") ? find_listed_file(catalog.roots[0], name) : "";
    catalog.add_file(found.empty() ? name : found, 0).role = role;
    catalog.sample_ends.push_back(catalog.files.size());
    const std::string id = id_of(image, "id", "an image");
    if (!places.try_emplace(id, places.size()).second) fail("two images have the id {}", id);
    if (const auto number = parse_integer<std::int64_t>(id)) ids.add(bytes_of(*number));
  }
  if (places.empty()) fail("lists no images");

  std::vector<Objects> objects(places.size());
  if (dom::array annotations; root["annotations"].get(annotations) == simdjson::SUCCESS) {
    for (const dom::element annotation : annotations) {
      const std::string id = id_of(annotation, "image_id", "an annotation");
      if (!places.contains(id)) fail("an annotation is for image {}, which it does not list", id);
      add_annotation(annotation, objects[places.at(id)]);
    }
  }
  const std::pair<Column, std::string Objects::*> columns[] = {
      {{"boxes", Kind::Array, Type::Float32, true, 4}, &Objects::boxes},
      {{"labels", Kind::Array, Type::Int64, true}, &Objects::labels},
      {{"iscrowd", Kind::Array, Type::Bool, true}, &Objects::crowds},
      {{"captions", Kind::Text}, &Objects::captions}};
  for (auto [column, part] : columns) {
    for (const Objects& each : objects) column.add(each.*part);
    if (!column.bytes.empty()) catalog.columns.push_back(std::move(column));
  }
  if (ids.ends.size() == places.size()) catalog.columns.push_back(std::move(ids));
  return catalog;
}

}  // namespace stoker::data
