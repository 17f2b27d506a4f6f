#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "model/result/diagnosis.h"

namespace stoker::report {

// One kind's words. sentence.h explains the marks in them.
template <typename Kind>
struct Words {
  Kind kind;
  std::string_view text;
  // Where advice differs by framework. An empty one is the same as `text`.
  std::string_view for_tensorflow = {};
  std::string_view for_jax = {};
};

// Lets the compiler check that every kind has its words.
template <typename Row, std::size_t size>
constexpr bool has_each_once(const Row (&table)[size]) {
  using Kind = decltype(Row::kind);
  return size == static_cast<std::size_t>(Kind::Count) &&
         std::ranges::all_of(table, [&](const Row& row) {
           return std::ranges::count(table, row.kind, &Row::kind) == 1;
         });
}

template <typename Row, std::size_t size>
const Row& row_for(decltype(Row::kind) kind, const Row (&table)[size]) {
  return *std::ranges::find(table, kind, &Row::kind);
}

}  // namespace stoker::report
