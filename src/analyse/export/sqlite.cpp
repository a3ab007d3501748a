#include "analyse/export/sqlite.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>
#include <concepts>
#include <memory>

#include "analyse/explain/explain.hpp"
#include "analyse/report/names.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"

namespace kernlap::exporter {
namespace {

constexpr const char* kSchema =
#include "schema.sql.inc"
    ;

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

  /// `table` is a literal. The values are in the order of its columns.
  template <class... Values>
  void insert(std::string_view table, const Values&... values) {
    Statement& statement = inserts_[table];
    if (!statement) statement = prepare_insert(table, sizeof...(values));
    int position = 0;
    (check(bind(statement.get(), ++position, values)), ...);
    check(sqlite3_step(statement.get()));
    check(sqlite3_reset(statement.get()));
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

  Statement prepare_insert(std::string_view table, std::size_t columns) {
    std::string sql = fmt::format("INSERT INTO {} VALUES (?", table);
    for (std::size_t i = 1; i < columns; ++i) sql += ", ?";
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), (sql + ")").c_str(), -1, &statement, nullptr));
    return Statement(statement);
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

  /// Only whole numbers and text are stored.
  static int bind(sqlite3_stmt* statement, int position, const std::same_as<analysis::Cell> auto& cell) {
    if (const auto* number = std::get_if<std::int64_t>(&cell)) return bind(statement, position, *number);
    const auto* text = std::get_if<std::string>(&cell);
    return text != nullptr ? bind(statement, position, std::string_view(*text))
                           : sqlite3_bind_null(statement, position);
  }

  std::filesystem::path destination_;
  std::unique_ptr<sqlite3, Release> connection_;
  std::map<std::string_view, Statement> inserts_;
};

template <class Value>
std::optional<Value> null_unless(bool known, const Value& value) {
  return known ? std::optional(value) : std::nullopt;
}

/// Turns positions in one process's list into ids that are unique in the file.
class RowIds {
 public:
  void begin_process(std::size_t count) {
    first_ = next_;
    next_ += static_cast<std::int64_t>(count);
  }
  std::optional<std::int64_t> operator[](timeline::Index index) const {
    return null_unless(index != timeline::kNone, first_ + index);
  }

 private:
  std::int64_t first_ = 1;
  std::int64_t next_ = 1;
};

class ProcessRows {
 public:
  explicit ProcessRows(Database& database) : database_(database) {}

  void add(const timeline::Process& process) {
    ++process_id_;
    threads_.begin_process(process.threads.size());
    devices_.begin_process(process.devices.size());
    queues_.begin_process(process.queues.size());
    builds_.begin_process(process.builds.size());
    kernels_.begin_process(process.kernels.size());
    scopes_.begin_process(process.labels.size());
    calls_.begin_process(process.calls.size());
    commands_.begin_process(process.commands.size());
    user_events_.begin_process(process.user_events.size());
    allocations_.begin_process(process.allocations.size());
    frames_.begin_process(process.frames.size());
    stacks_.begin_process(process.stacks.size());

    database_.insert("processes", process_id_, process.pid, process.name, process.host, process.rank,
                     process.command_line, process.exited, process.begin, process.end, process.collection_time);
    add_places(process);
    add_programs(process);
    add_scopes(process);
    add_calls(process);
    add_commands(process);
    add_allocations(process);
    add_stacks(process);
  }

 private:
  using Index = timeline::Index;

  void add_places(const timeline::Process& process) {
    for (Index i = 0; const timeline::Thread& thread : process.threads) {
      std::optional<std::string_view> unreturned;
      if (thread.unreturned_function != timeline::kNone) unreturned = process.functions[thread.unreturned_function];
      database_.insert("threads", threads_[i++], process_id_, thread.tid, thread.name, unreturned);
    }
    for (Index i = 0; const timeline::Device& device : process.devices) {
      database_.insert("devices", devices_[i++], process_id_, device.name, device.platform, device.driver_version,
                       device.is_gpu, null_unless(device.compute_units > 0, device.compute_units),
                       device.clock.error_bound);
    }
    for (Index i = 0; const timeline::Queue& queue : process.queues)
      database_.insert("queues", queues_[i++], process_id_, devices_[queue.device], queue.id, queue.out_of_order);
  }

  void add_programs(const timeline::Process& process) {
    for (Index i = 0; const timeline::Build& build : process.builds) {
      const bool known = build.duration.has_value();
      std::optional<std::string_view> function;
      if (known) function = process.functions[build.function];
      database_.insert("builds", builds_[i++], process_id_, function,
                       null_unless(known, fmt::format("{:016x}", build.source_hash)), null_unless(known, build.options),
                       null_unless(known, build.status), null_unless(known, build.begin), build.duration);
    }
    for (Index i = 0; const timeline::Kernel& kernel : process.kernels)
      database_.insert("kernels", kernels_[i++], process_id_, builds_[kernel.build], kernel.name);
  }

  void add_scopes(const timeline::Process& process) {
    for (Index i = 0; i < process.labels.size(); ++i) {
      const timeline::Label& label = process.labels[i];
      database_.insert("scopes", scopes_[i], process_id_, scopes_[label.parent], label.name, process.path_of(i));
      for (const auto& [key, value] : label.facts) database_.insert("scope_facts", scopes_[i], key, value);
    }
    for (const timeline::Span& span : process.spans)
      database_.insert("spans", scopes_[span.label], threads_[span.thread], span.begin, span.end,
                       span.end - span.begin);
    for (const timeline::Task& task : process.tasks) {
      database_.insert("tasks", threads_[task.thread], scopes_[task.scope], process.labels[task.name].name, task.id,
                       task.is_piece, task.begin, task.end, task.end - task.begin);
    }
  }

  void add_calls(const timeline::Process& process) {
    for (Index i = 0; const timeline::Call& call : process.calls) {
      const timeline::FoldedCalls* fold = process.folded(i);
      database_.insert("calls", calls_[i++], threads_[call.thread], queues_[call.queue],
                       process.functions[call.function], call.status, call.begin, call.end,
                       fold != nullptr ? fold->total : call.end - call.begin);
    }
    for (const timeline::FoldedCalls& fold : process.folded_calls)
      database_.insert("folded_calls", calls_[fold.call], fold.count, fold.shortest, fold.longest);
    for (Index i = 0; const timeline::UserEvent& event : process.user_events) {
      database_.insert("user_events", user_events_[i++], process_id_, event.created, event.set,
                       threads_[event.set_by_thread], null_unless(event.set.has_value(), event.status));
    }
    for (const timeline::Wait& wait : process.waits)
      database_.insert("waits", calls_[wait.call], commands_[wait.command], user_events_[wait.user_event]);
  }

  void add_commands(const timeline::Process& process) {
    const timeline::Launch no_launch;
    const auto sizes = [](const auto& list) { return null_unless(!list.empty(), timeline::format_sizes(list)); };
    for (Index i = 0; const timeline::Command& command : process.commands) {
      const timeline::Launch& launch = command.launch != timeline::kNone ? process.launches[command.launch] : no_launch;
      const auto time = [&](std::optional<Nanoseconds> value) { return command.timed() ? value : std::nullopt; };
      database_.insert("commands", commands_[i++], calls_[command.call], queues_[command.queue],
                       kernels_[launch.kernel], scopes_[command.scope], timeline::name_of(command.work),
                       command.blocking, null_unless(command.bytes > 0, command.bytes), sizes(launch.global_size),
                       sizes(launch.local_size), sizes(launch.global_offset), time(command.queued),
                       time(command.submitted), time(command.start), time(command.end), time(command.completed),
                       time(command.duration), null_unless(!command.timed(), timeline::reason_for(command.timing)));
    }
    for (const timeline::Overlap& overlap : process.overlaps)
      database_.insert("overlapping_scopes", commands_[overlap.command], scopes_[overlap.label]);
  }

  void add_allocations(const timeline::Process& process) {
    for (Index i = 0; const timeline::Allocation& allocation : process.allocations) {
      const bool known = allocation.created.has_value();
      database_.insert("allocations", allocations_[i++], process_id_, allocations_[allocation.parent],
                       null_unless(known, analysis::name_of(allocation.storage)), null_unless(known, allocation.bytes),
                       allocation.created, null_unless(known, allocation.duration), allocation.released);
    }
  }

  void add_stacks(const timeline::Process& process) {
    for (Index i = 0; const timeline::Frame& frame : process.frames) {
      const std::vector<analysis::Cell> cells = analysis::cells_of(frame);
      database_.insert("frames", frames_[i++], process_id_, frame.text(), cells[0], cells[1], cells[2], cells[3]);
    }
    for (Index i = 0; i < process.stacks.size(); ++i) {
      database_.insert("stacks", stacks_[i], frames_[process.stacks[i].site]);
      for (int depth = 0; const Index frame : process.stacks[i].frames)
        database_.insert("stack_frames", stacks_[i], depth++, frames_[frame]);
    }
    for (Index call = 0; call < process.call_stacks.size(); ++call) {
      if (const auto stack = stacks_[process.call_stacks[call]]) database_.insert("call_stacks", calls_[call], stack);
    }
    for (const timeline::Sample& sample : process.samples) {
      database_.insert("samples", process_id_, sample.tid, stacks_[sample.stack], sample.is_of_python, sample.time,
                       sample.duration);
    }
  }

  Database& database_;
  std::int64_t process_id_ = 0;
  RowIds threads_, devices_, queues_, builds_, kernels_, scopes_, calls_, commands_, user_events_, allocations_,
      frames_, stacks_;
};

void add_answers(Database& database, const analysis::Run& run, bool has_build_logs) {
  for (std::int64_t process = 1; const analysis::ProcessRun& part : run.processes) {
    for (const analysis::Phase phase : {analysis::kSetup, analysis::kWarmUp, analysis::kSteady, analysis::kTeardown}) {
      const analysis::Interval time = part.phase(phase);
      database.insert("phases", process, name_of(phase), time.begin, time.end, time.length());
    }
    for (std::int64_t number = 1; const analysis::Interval& time : part.iterations())
      database.insert("iterations", process, number++, time.begin, time.end, time.length());
    ++process;
  }
  analysis::Explanation explanation = analysis::explain(run);
  if (!has_build_logs) explanation.drop_build_logs();
  for (const auto& row : explanation.account.rows) database.insert("account", row[0], row[1], row[2]);
  for (std::int64_t rank = 1; const auto& row : explanation.findings.rows) {
    const auto cell = [&](const char* key) { return row[explanation.findings.column(key)]; };
    database.insert("findings", rank++, cell("kind"), cell("phase"), cell("title"), cell("name"), cell("at_stake_ns"),
                    cell("saving_ns"), cell("assumption"), cell("evidence"), cell("advice"), cell("log"));
  }
  for (std::size_t finding = 0; finding < explanation.sites.size(); ++finding) {
    for (int rank = 1; const timeline::Frame& site : explanation.sites[finding]) {
      const std::vector<analysis::Cell> cells = analysis::cells_of(site);
      database.insert("finding_sites", finding + 1, rank++, cells[0], cells[1], cells[2], cells[3]);
    }
  }
}

}  // namespace

void write_sqlite(const std::filesystem::path& path, const timeline::Timeline& timeline, bool has_build_logs) {
  replace_file(path, [&](const std::filesystem::path& draft) {
    Database database(draft, path);
    // A draft that fails is thrown away, so it needs no journal.
    database.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
    database.execute(kSchema);
    ProcessRows rows(database);
    for (const timeline::Process& process : timeline.processes) rows.add(process);
    add_answers(database, timeline, has_build_logs);
    for (const std::string& warning : timeline.warnings) database.insert("warnings", warning);
    database.execute("COMMIT");
  });
}

}  // namespace kernlap::exporter
