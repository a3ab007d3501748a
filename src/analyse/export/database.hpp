// A thin cover over SQLite, for filling a new file. Failures throw Error.
#pragma once

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>
#include <concepts>
#include <map>
#include <memory>

#include "analyse/table/table.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"

namespace kernlap::exporter {

class Database {
 public:
  /// Errors name `destination`, which is the file that the user knows.
  Database(const std::filesystem::path& draft, std::filesystem::path destination)
      : destination_(std::move(destination)) {
    sqlite3* connection = nullptr;
    // Absolute, because SQLite may take a path that begins with "file:" for a URI.
    const int status = sqlite3_open_v2(std::filesystem::absolute(draft).c_str(), &connection,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    connection_.reset(connection);
    check(status);
  }

  void execute(const char* sql) { check(sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr)); }

  /// `table` is a literal. The values are in the order of its columns. They replace any row with the same id.
  template <class... Values>
  void insert(std::string_view table, const Values&... values) {
    Statement& statement = statements_[table];
    if (!statement) {
      std::string sql = fmt::format("INSERT OR REPLACE INTO {} VALUES (?", table);
      for (std::size_t i = 1; i < sizeof...(values); ++i) sql += ", ?";
      statement = prepare((sql + ")").c_str());
    }
    step(statement.get(), values...);
  }

  /// `sql` is a literal.
  template <class... Values>
  void run(const char* sql, const Values&... values) {
    Statement& statement = statements_[sql];
    if (!statement) statement = prepare(sql);
    step(statement.get(), values...);
  }

 private:
  struct Release {
    void operator()(sqlite3* connection) const { sqlite3_close(connection); }
    void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
  };
  using Statement = std::unique_ptr<sqlite3_stmt, Release>;

  void check(int status) const {
    if (status != SQLITE_OK && status != SQLITE_DONE) fail_to_write(destination_, sqlite3_errmsg(connection_.get()));
  }

  Statement prepare(const char* sql) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr));
    return Statement(statement);
  }

  void step(sqlite3_stmt* statement, const auto&... values) const {
    int position = 0;
    (check(bind(statement, ++position, values)), ...);
    check(sqlite3_step(statement));
    check(sqlite3_reset(statement));
  }

  static int bind(sqlite3_stmt* statement, int position, std::integral auto number) {
    return sqlite3_bind_int64(statement, position, static_cast<sqlite3_int64>(number));
  }

  /// Escaped as in CSV: Python refuses invalid UTF-8, and the sqlite3 shell passes escape codes to the terminal.
  static int bind(sqlite3_stmt* statement, int position, std::string_view text) {
    const bool is_plain = std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
    const std::string safe = is_plain ? std::string(text) : printable(text, "\n\t");
    return sqlite3_bind_text64(statement, position, safe.c_str(), safe.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
  }

  template <class Value>
  static int bind(sqlite3_stmt* statement, int position, const std::optional<Value>& value) {
    return value ? bind(statement, position, *value) : sqlite3_bind_null(statement, position);
  }

  /// Only flags, whole numbers and text are stored.
  static int bind(sqlite3_stmt* statement, int position, const std::same_as<analysis::Cell> auto& cell) {
    if (const auto* flag = std::get_if<bool>(&cell)) return bind(statement, position, *flag);
    if (const auto* number = std::get_if<std::int64_t>(&cell)) return bind(statement, position, *number);
    const auto* text = std::get_if<std::string>(&cell);
    return text != nullptr ? bind(statement, position, std::string_view(*text))
                           : sqlite3_bind_null(statement, position);
  }

  std::filesystem::path destination_;
  std::unique_ptr<sqlite3, Release> connection_;
  std::map<std::string_view, Statement> statements_;
};

template <class Value>
std::optional<Value> null_unless(bool known, const Value& value) {
  return known ? std::optional(value) : std::nullopt;
}

}  // namespace kernlap::exporter
