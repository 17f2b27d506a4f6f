#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace stoker::data {

template <typename List, typename Item>
bool has(const List& list, const Item& item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return has(words, word);
}

// The position of the entry with this `name`, or -1.
template <typename List>
int index_by_name(const List& list, std::string_view name) {
  for (std::size_t index = 0; index < list.size(); ++index) {
    if (list[index].name == name) return static_cast<int>(index);
  }
  return -1;
}

}  // namespace stoker::data
