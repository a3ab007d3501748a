// What the reports share in gathering rows.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <map>

#include "analyse/report/names.hpp"
#include "analyse/report/site_reports.hpp"

namespace kernlap::analysis {

/// Rows by name. Within a process, a cheap key stands in for the name, which is slow to build for every command.
template <class Row>
class Rows {
 public:
  using Key = std::array<std::uint64_t, 6>;

  void begin_process() {
    by_key_.clear();
    recent_ = nullptr;
  }

  template <class Name>
  Row& find(const Key& key, Name name) {
    if (recent_ != nullptr && key == recent_key_) return *recent_;
    Row*& row = by_key_[key];
    if (row == nullptr) {
      RowName made = name();
      auto& [kept_name, kept_row] = by_name_[made.text()];
      kept_name = std::move(made);
      row = &kept_row;
    }
    recent_key_ = key;
    return *(recent_ = row);
  }

  const Row& named(const std::string& name) const { return by_name_.at(name).second; }

  template <class Further>
  Table table(const std::vector<Column>& columns, Further further, std::optional<Nanoseconds> whole = {}) {
    StatisticsTable result(columns);
    for (auto& [name, entry] : by_name_) result.add(name, entry.second, further(entry.second));
    Table table = std::move(result).finish(whole);
    for (const char* key : {"size", "options", "device", "phase", "process", "call_site"}) add_split_column(table, key);
    return table;
  }

 private:
  /// A split's values get a column of their own, after one for the name without them.
  void add_split_column(Table& table, const char* key) const {
    const auto value_of = [&](const RowName& name) {
      const auto found = std::ranges::find_if(name.details, [&](const auto& detail) {
        return detail.key != nullptr && std::string_view(detail.key) == key;
      });
      return found != name.details.end() ? Cell(found->value) : Cell();
    };
    if (std::ranges::all_of(by_name_, [&](const auto& entry) { return value_of(entry.second.first) == Cell(); }))
      return;
    const bool is_first = table.column("base_name") == table.columns.size();
    if (is_first) table.columns.push_back({"base_name"});
    table.columns.push_back({key});
    for (std::vector<Cell>& row : table.rows) {
      const RowName& name = by_name_.at(std::get<std::string>(row.front())).first;
      if (is_first) row.emplace_back(name.base);
      row.push_back(value_of(name));
    }
  }

  std::map<std::string, std::pair<RowName, Row>> by_name_;
  std::map<Key, Row*> by_key_;
  Key recent_key_{};
  Row* recent_ = nullptr;
};

/// A report that has its rows by name.
template <class Row>
class RowReport : public ReportGatherer {
 public:
  explicit RowReport(const Split& split) : split_(split) {}

 protected:
  void add(const Run& run) override {
    if (split_.site) require_stacks(run.timeline);
    begin_batch(run);
    for (const ProcessRun& part : run.processes) {
      rows_.begin_process();
      add_process(part);
    }
  }
  virtual void begin_batch(const Run& /*run*/) {}

  const Split split_;
  Rows<Row> rows_;
};

inline void add(Occurrences& occurrences, const timeline::Process& process, const timeline::Command& command) {
  constexpr std::size_t kMostStrata = 4096;
  command.timed() ? occurrences.add(command.duration, process.slice.is_streamed) : occurrences.add_untimed();
  if (!process.is_sampled()) return;
  const bool is_launch = command.launch != timeline::kNone;
  Stratum stratum{
      {std::uint64_t{process.number} << 32 | process.queues[command.queue].device,
       static_cast<std::uint64_t>(command.work), is_launch ? process.launches[command.launch].key : command.bytes},
      {command.scope, is_launch ? command.route : 0}};
  // A program may make a new cl_kernel for every launch.
  if (process.slice.is_streamed && occurrences.strata.size() >= kMostStrata && !occurrences.strata.has(stratum))
    stratum = {{stratum.family[0], stratum.family[1]}};
  if (command.timed()) occurrences.strata.add_timed(stratum, command.duration);
  if (command.timing == timeline::Timing::unsampled) occurrences.strata.add_unsampled(stratum);
}

}  // namespace kernlap::analysis
