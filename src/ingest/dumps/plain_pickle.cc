#include "ingest/dumps/plain_pickle.h"

#include <fmt/core.h>

#include <bit>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "ingest/byte_stream.h"

namespace stoker::ingest {
namespace {

using Json = nlohmann::json;

constexpr int kDeepestPickle = 32;
// References let a small pickle stand for a huge tree.
constexpr std::size_t kMostPickledValues = 4'000'000;
constexpr std::size_t kMostPickledTextBytes = 256 << 20;

class Unpickler {
 public:
  Unpickler(std::string_view bytes, const std::string& path) : rest_(bytes), path_(path) {}

  Json read() {
    for (char opcode = 0; (opcode = take(1)[0]) != '.';) {
      if (!read_scalar(opcode) && !read_container(opcode) && !read_bookkeeping(opcode)) {
        throw UnknownKind(path_ +
                          ": a pickle of more than plain data, so not a flight recorder "
                          "dump; nothing in it was run");
      }
    }
    return expand(pop(), 0);
  }

 private:
  struct Node {
    Json value;  // An empty array or object, for a container.
    std::vector<std::size_t> items;
  };

  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error(fmt::format("{}: the pickle {}", path_, cause));
  }

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) refuse("is cut short");
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }

  std::uint64_t take_unsigned(std::size_t size) {
    const std::string_view bytes = take(size);
    std::uint64_t value = 0;
    for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte)
      value = value << 8 | static_cast<unsigned char>(*byte);
    return value;
  }

  std::int64_t take_signed(std::size_t size) {
    const int unused_bits = size == 0 || size >= 8 ? 0 : 64 - 8 * static_cast<int>(size);
    return static_cast<std::int64_t>(take_unsigned(size) << unused_bits) >> unused_bits;
  }

  void push_node(std::size_t node) {
    if (nodes_.size() + stack_.size() + marks_.size() + memo_.size() > kMostPickledValues)
      refuse("holds too many values");
    stack_.push_back(node);
  }

  void push(Json value, std::vector<std::size_t> items = {}) {
    push_node(nodes_.size());
    nodes_.push_back({std::move(value), std::move(items)});
  }

  std::size_t top() const {
    if (stack_.empty()) refuse("is damaged");
    return stack_.back();
  }

  std::size_t pop() { return pop_last(1).front(); }

  std::vector<std::size_t> pop_last(std::size_t count) {
    if (count > stack_.size()) refuse("is damaged");
    std::vector<std::size_t> items(stack_.end() - count, stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  std::vector<std::size_t> pop_to_mark() {
    if (marks_.empty()) refuse("is damaged");
    const std::size_t mark = marks_.back();
    marks_.pop_back();
    return pop_last(stack_.size() - mark);
  }

  void extend(const std::vector<std::size_t>& items) {
    Node& container = nodes_[top()];
    items_held_ += items.size();
    if (!container.value.is_structured()) refuse("is damaged");
    if (items_held_ > kMostPickledValues) refuse("holds too many values");
    container.items.insert(container.items.end(), items.begin(), items.end());
  }

  bool read_scalar(char opcode) {
    switch (opcode) {
      case 'N': push(nullptr); break;
      case '\x88': push(true); break;
      case '\x89': push(false); break;
      case 'K': push(take_unsigned(1)); break;
      case 'M': push(take_unsigned(2)); break;
      case 'J': push(take_signed(4)); break;
      case '\x8a': push(take_signed(take_unsigned(1))); break;
      case 'G': push(std::bit_cast<double>(__builtin_bswap64(take_unsigned(8)))); break;
      case '\x8c': push(take(take_unsigned(1))); break;
      case 'X': push(take(take_unsigned(4))); break;
      default: return false;
    }
    return true;
  }

  bool read_container(char opcode) {
    switch (opcode) {
      case '}': push(Json::object()); break;
      case ']':
      case ')': push(Json::array()); break;
      case 't': push(Json::array(), pop_to_mark()); break;
      case '\x85': push(Json::array(), pop_last(1)); break;
      case '\x86': push(Json::array(), pop_last(2)); break;
      case '\x87': push(Json::array(), pop_last(3)); break;
      case 'a': extend(pop_last(1)); break;
      case 's': extend(pop_last(2)); break;
      case 'e':
      case 'u': extend(pop_to_mark()); break;
      default: return false;
    }
    return true;
  }

  bool read_bookkeeping(char opcode) {
    switch (opcode) {
      case '\x80': take(1); break;
      case '\x95': take(8); break;
      case '(': marks_.push_back(stack_.size()); break;
      case 'q': remember(take_unsigned(1)); break;
      case 'r': remember(take_unsigned(4)); break;
      case '\x94': remember(memo_.size()); break;
      case 'h': recall(take_unsigned(1)); break;
      case 'j': recall(take_unsigned(4)); break;
      default: return false;
    }
    if (marks_.size() > kDeepestPickle) refuse("is nested too deeply");
    return true;
  }

  void remember(std::uint64_t key) { push_node(memo_[key] = pop()); }

  void recall(std::uint64_t key) {
    if (!memo_.contains(key)) refuse("is damaged");
    push_node(memo_[key]);
  }

  Json expand(std::size_t index, int depth) {
    const Node& node = nodes_[index];
    if (depth > kDeepestPickle) refuse("is nested too deeply");
    if (node.value.is_string()) text_expanded_ += node.value.get_ref<const std::string&>().size();
    if (++values_expanded_ > kMostPickledValues || text_expanded_ > kMostPickledTextBytes)
      refuse("holds too many values");
    Json value = node.value;
    for (std::size_t i = 0; i < node.items.size(); ++i) {
      Json item = expand(node.items[i], depth + 1);
      if (value.is_array()) {
        value.push_back(std::move(item));
      } else if (++i < node.items.size()) {
        value[item.is_string()   ? item.get<std::string>()
              : item.is_number() ? item.dump()
                                 : ""] = expand(node.items[i], depth + 1);
      }
    }
    return value;
  }

  std::string_view rest_;
  const std::string& path_;
  std::vector<Node> nodes_;
  std::vector<std::size_t> stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::uint64_t, std::size_t> memo_;
  std::size_t items_held_ = 0;
  std::size_t values_expanded_ = 0;
  std::size_t text_expanded_ = 0;
};

}  // namespace

nlohmann::json read_plain_pickle(std::string_view bytes, const std::string& path) {
  return Unpickler(bytes, path).read();
}

}  // namespace stoker::ingest
