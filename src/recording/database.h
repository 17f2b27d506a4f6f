#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace stoker::recording {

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
  // The file must exist. It is opened for writing if that is allowed, since a reader must be able
  // to roll back what a killed writer left half done.
  explicit Database(std::string path);

  const std::string& path() const { return path_; }
  void execute(const char* sql);
  Statement prepare(const char* sql) const { return {database_.get(), path_, sql}; }
  void wait_for_locks(int milliseconds);

  // Takes the lock for writing; false if a reader holds the file.
  bool try_begin();

 private:
  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
};

}  // namespace stoker::recording
