#include "recording/database.h"

#include <sqlite3.h>

#include "base/error.h"

namespace stoker::recording {
namespace {

Error failure(const std::string& path, sqlite3* database) {
  return Error(path + ": " + sqlite3_errmsg(database));
}

}  // namespace

Statement::Statement(sqlite3* database, std::string path, const char* sql)
    : path_(std::move(path)), statement_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(database, sql, -1, &prepared, nullptr) != SQLITE_OK) {
    throw failure(path_, database);
  }
  statement_.reset(prepared);
}

void Statement::reset() { sqlite3_reset(statement_.get()); }

void Statement::bind(int index, std::int64_t value) {
  sqlite3_bind_int64(statement_.get(), index, value);
}

void Statement::bind(int index, std::string_view text) {
  sqlite3_bind_text64(statement_.get(), index, text.empty() ? "" : text.data(), text.size(),
                      SQLITE_TRANSIENT, SQLITE_UTF8);
}

void Statement::bind(int index, Blob blob) {
  sqlite3_bind_blob64(statement_.get(), index, blob.bytes.data(), blob.bytes.size(),
                      SQLITE_TRANSIENT);
}

bool Statement::next_row() {
  const int result = sqlite3_step(statement_.get());
  if (result != SQLITE_ROW && result != SQLITE_DONE) {
    throw failure(path_, sqlite3_db_handle(statement_.get()));
  }
  return result == SQLITE_ROW;
}

std::int64_t Statement::integer(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

std::string_view Statement::bytes(int column) const {
  const void* data = sqlite3_column_blob(statement_.get(), column);
  if (data == nullptr) return {};
  return {static_cast<const char*>(data),
          static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

Database::Database(std::string path)
    : path_(std::move(path)), database_(nullptr, sqlite3_close_v2) {
  sqlite3* opened = nullptr;
  // The prefix stops a name that begins with "file:" from being read as a URI.
  const std::string name = path_.starts_with('/') ? path_ : "./" + path_;
  const int result = sqlite3_open_v2(name.c_str(), &opened, SQLITE_OPEN_READWRITE, nullptr);
  database_.reset(opened);
  if (result != SQLITE_OK) throw failure(path_, opened);
  // A recording may come from anyone, so nothing in it is allowed to run.
  sqlite3_db_config(opened, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  for (const int option : {SQLITE_DBCONFIG_TRUSTED_SCHEMA, SQLITE_DBCONFIG_ENABLE_VIEW,
                           SQLITE_DBCONFIG_ENABLE_TRIGGER}) {
    sqlite3_db_config(opened, option, 0, nullptr);
  }
  sqlite3_limit(opened, SQLITE_LIMIT_LENGTH, 64 << 20);
}

void Database::execute(const char* sql) {
  if (sqlite3_exec(database_.get(), sql, nullptr, nullptr, nullptr) != SQLITE_OK) {
    throw failure(path_, database_.get());
  }
}

void Database::wait_for_locks(int milliseconds) {
  sqlite3_busy_timeout(database_.get(), milliseconds);
}

bool Database::try_begin() {
  const int result = sqlite3_exec(database_.get(), "BEGIN EXCLUSIVE", nullptr, nullptr, nullptr);
  if (result != SQLITE_OK && result != SQLITE_BUSY) throw failure(path_, database_.get());
  return result == SQLITE_OK;
}

}  // namespace stoker::recording
