// What the reports share in gathering rows.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <map>

#include "analysis/names.hpp"

namespace kernlap::analysis {

/// Rows by name. Within a process, a cheap key stands in for the name, which is slow to build for every command.
template <class Row>
class Rows {
 public:
  using Key = std::array<std::uint64_t, 5>;

  void begin_process() { by_key_.clear(); }

  template <class Name>
  Row& find(const Key& key, Name name) {
    Row*& row = by_key_[key];
    if (row == nullptr) row = &by_name_[name()];
    return *row;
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
};

inline void add(Occurrences& occurrences, const timeline::Command& command) {
  command.timed() ? occurrences.add(command.duration) : occurrences.add_untimed();
}

}  // namespace kernlap::analysis
