// What the reports share in gathering rows.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <map>

#include "analyse/report/names.hpp"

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

inline void add(Occurrences& occurrences, const timeline::Process& process, const timeline::Command& command) {
  command.timed() ? occurrences.add(command.duration) : occurrences.add_untimed();
  if (!process.is_sampled()) return;
  const bool is_launch = command.launch != timeline::kNone;
  const Stratum stratum{{reinterpret_cast<std::uintptr_t>(&process.device_of(command)),
                         static_cast<std::uint64_t>(command.work), is_launch ? command.launch : command.bytes},
                        {command.scope, is_launch ? command.route : 0}};
  if (command.timed()) occurrences.strata.add_timed(stratum, command.duration);
  if (command.timing == timeline::Timing::unsampled) occurrences.strata.add_unsampled(stratum);
}

}  // namespace kernlap::analysis
