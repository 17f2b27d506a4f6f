#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace stoker::recording {

using Connection = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;

struct Blob {
  std::string_view bytes;
};

// Failures throw Error, naming the file.
class Statement {
 public:
  Statement(sqlite3* database, std::string path, const char* sql);

  template <typename... Values>
  Statement& with(const Values&... values) {
    reset();
    int index = 0;
    (bind(++index, values), ...);
    return *this;
  }

  template <typename... Values>
  void run(const Values&... values) {
    with(values...).next_row();
  }

  bool next_row();
  std::int64_t integer(int column) const;
  std::string_view bytes(int column) const;
  std::string text(int column) const { return std::string(bytes(column)); }

 private:
  void reset();
  void bind(int index, std::int64_t value);
  void bind(int index, std::string_view text);
  void bind(int index, Blob blob);

  std::string path_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

class Database {
 public:
  // Throws Error if the file exists.
  static Database create(const std::string& path);

  // A read-only copy of the file's last commit. SQLite is not given the file itself: where locks do
  // not work, it would take a live writer's journal for a dead one's, and undo its work.
  static Database open_to_read(const std::string& path);

  const std::string& path() const { return path_; }
  void execute(const char* sql);
  Statement prepare(const char* sql) const { return {database_.get(), path_, sql}; }
  void wait_for_locks(int milliseconds);

  // Takes the lock for writing; false if a reader holds the file.
  bool try_begin();

 private:
  Database(std::string path, Connection connection);

  std::string path_;
  std::vector<char> copy_;
  Connection database_;
};

}  // namespace stoker::recording
