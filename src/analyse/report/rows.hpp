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
  using Key = std::array<std::uint64_t, 5>;

  void begin_process() {
    by_key_.clear();
    recent_ = nullptr;
  }

  template <class Name>
  Row& find(const Key& key, Name name) {
    if (recent_ != nullptr && key == recent_key_) return *recent_;
    Row*& row = by_key_[key];
    if (row == nullptr) row = &by_name_[name()];
    recent_key_ = key;
    return *(recent_ = row);
  }

  template <class Further>
  Table table(const std::vector<Column>& columns, Further further, std::optional<Nanoseconds> whole = {}) {
    StatisticsTable result(columns);
    for (auto& [name, row] : by_name_) result.add(name, row, further(row));
    return std::move(result).finish(whole);
  }

 private:
  std::map<std::string, Row> by_name_;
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
