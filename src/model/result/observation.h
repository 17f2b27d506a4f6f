#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/evidence/bucket.h"
#include "model/evidence/stacks.h"
#include "model/result/cause.h"

namespace stoker::model {

// What Stoker concludes is kept as a kind and its values. Only `report` puts it into words.

template <int unit>
struct Quantity {
  double value = 0;
};
using Ms = Quantity<0>;
using Seconds = Quantity<1>;
using Share = Quantity<2>;
using Bytes = Quantity<3>;
using Cores = Quantity<4>;
using Gibibytes = Quantity<5>;  // Bytes too, in the unit of the message that they come from.
using UnixTime = Quantity<6>;

struct Ranks {
  std::vector<int> sorted;
};

// A line of the user's, the library's frame beneath it, or both.
struct Place {
  std::optional<Frame> user;
  std::optional<Frame> library;

  auto operator<=>(const Place&) const = default;
};

struct Value;
using Values = std::vector<Value>;

// A whole number names something, such as a rank, and a double counts. Values nest to make lists.
struct Value {
  std::variant<std::monostate, std::int64_t, double, std::string, Ms, Seconds, Share, Bytes, Cores,
               Gibibytes, UnixTime, Cause, Bucket, Ranks, Place, Location, Values>
      held;

  Value() = default;
  template <typename Held>
  Value(const Held& value) {
    constexpr bool has_name = std::is_same_v<Held, Cause> || std::is_same_v<Held, Bucket>;
    if constexpr (std::is_integral_v<Held> || (std::is_enum_v<Held> && !has_name)) {
      held = static_cast<std::int64_t>(value);
    } else if constexpr (std::is_convertible_v<Held, std::string_view>) {
      held = std::string(value);
    } else {
      held = value;
    }
  }
  template <typename Held>
  Value(const std::optional<Held>& value) : Value(value ? Value(*value) : Value()) {}
};

// For a value that is left out unless it is worth saying.
inline Value only_if(bool is_wanted, const Value& value) { return is_wanted ? value : Value(); }

template <typename Kind>
struct Observation {
  Kind kind;
  Values values;

  template <typename... Each>
  Observation(Kind kind, const Each&... each) : kind(kind) {
    (values.emplace_back(each), ...);
  }
};

}  // namespace stoker::model
