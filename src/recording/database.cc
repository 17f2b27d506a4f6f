#include "recording/database.h"

#include <sqlite3.h>

#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "recording/snapshot.h"

namespace stoker::recording {
namespace {

Error failure(const std::string& path, sqlite3* database) {
  return Error(path + ": " + sqlite3_errmsg(database));
}

// `path` is for messages.
Connection connect(const std::string& path, const std::string& name, bool uses_locks) {
  sqlite3* opened = nullptr;
  const int result = sqlite3_open_v2(name.c_str(), &opened, SQLITE_OPEN_READWRITE,
                                     uses_locks ? nullptr : "unix-none");
  Connection connection(opened, sqlite3_close_v2);
  if (result != SQLITE_OK) throw failure(path, opened);
  return connection;
}

// Has SQLite undo the unfinished transaction, in a copy of the two files.
std::vector<char> rolled_back(const std::string& path, Snapshot snapshot) {
  // A journal that ends with this names another file, which SQLite would delete.
  constexpr std::string_view kSuperJournalMark = "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7";
  if (snapshot.journal.ends_with(kSuperJournalMark)) snapshot.journal.back() = '\0';

  std::error_code ignored;
  std::string folder = std::filesystem::temp_directory_path(ignored) / "stoker-copy-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr)
    throw system_error(path + ": its last write is unfinished, and undoing that needs " + folder);
  const auto remove = [&](const std::string* name) { std::filesystem::remove_all(*name, ignored); };
  const std::unique_ptr<const std::string, decltype(remove)> remover(&folder, remove);

  const std::string copy = folder + "/recording";
  write_new_file(copy, {snapshot.database.data(), snapshot.database.size()});
  write_new_file(copy + "-journal", snapshot.journal);
  snapshot = {};
  const Connection connection = connect(path, copy, false);
  if (sqlite3_exec(connection.get(), "PRAGMA schema_version", nullptr, nullptr, nullptr) !=
      SQLITE_OK)
    throw failure(path, connection.get());
  return take_snapshot(copy).database;
}

std::vector<char> last_commit_of(const std::string& path) {
  Snapshot snapshot = take_snapshot(path);
  return snapshot.journal.empty() ? std::move(snapshot.database)
                                  : rolled_back(path, std::move(snapshot));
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

Database Database::create(const std::string& path) {
  write_new_file(path, "");
  // Readers need no lock, so a file system without any can still be recorded on.
  const bool has_locks = ask_for_shared_lock(open_for_reading(path));
  // The prefix stops a name that begins with "file:" from being read as a URI.
  return {path, connect(path, path.starts_with('/') ? path : "./" + path, has_locks)};
}

Database Database::open_to_read(const std::string& path) {
  Database database(path, connect(path, ":memory:", false));
  std::vector<char>& copy = database.copy_ = last_commit_of(path);
  sqlite3* const opened = database.database_.get();
  if (sqlite3_deserialize(opened, "main", reinterpret_cast<unsigned char*>(copy.data()),
                          std::ssize(copy), std::ssize(copy),
                          SQLITE_DESERIALIZE_READONLY) != SQLITE_OK)
    throw failure(path, opened);
  return database;
}

Database::Database(std::string path, Connection connection)
    : path_(std::move(path)), database_(std::move(connection)) {
  sqlite3* const opened = database_.get();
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
