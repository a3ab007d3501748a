// For tests: an explanation that has been checked against what must hold of every one.
#pragma once

#include <gmock/gmock.h>

#include "analyse/account/scripted_run.hpp"
#include "analyse/explain/explain.hpp"
#include "analyse/report/report.hpp"

namespace kernlap::analysis {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using timeline::Timeline;

inline Nanoseconds idle(const Explanation& explanation, const std::string& cause) {
  return std::get<std::int64_t>(cell_of(explanation.idle, cause, "total_ns"));
}

/// The account's time for a cause or a phase, or with "" for all.
inline Nanoseconds accounted(const Explanation& explanation, const std::string& cause_or_phase = "") {
  Nanoseconds sum = 0;
  for (const auto& row : explanation.account.rows) {
    EXPECT_GT(std::get<std::int64_t>(row[2]), 0);
    if (cause_or_phase.empty() || row[0] == Cell(cause_or_phase) || row[1] == Cell(cause_or_phase))
      sum += std::get<std::int64_t>(row[2]);
  }
  return sum;
}

/// Every explanation must add up, have a path that goes forward, and claim no more than its evidence took.
inline Explanation checked(const Timeline& timeline, const Selection& selection = {}) {
  Explanation explanation = explain({timeline, selection});
  EXPECT_EQ(accounted(explanation), explanation.wall);
  Nanoseconds sum = explanation.busy.value_or(0);
  for (const std::string& cause : texts_of(explanation.idle, "cause")) {
    EXPECT_GE(idle(explanation, cause), 0);
    sum += idle(explanation, cause);
  }
  EXPECT_EQ(sum, explanation.span.value_or(0));
  Nanoseconds time = std::numeric_limits<Nanoseconds>::min();
  for (const PathStep& step : explanation.critical_path) {
    EXPECT_LE(time, step.start);
    EXPECT_LE(step.start, time = step.end);
  }
  const Table& findings = explanation.findings;
  for (const auto& row : findings.rows) {
    const std::optional<double> saving = number_in(row[findings.column("saving_ns")]);
    EXPECT_LE(saving, number_in(row[findings.column("at_stake_ns")]));
    EXPECT_LE(saving, static_cast<double>(explanation.wall));
  }
  return explanation;
}

/// Without the finding that one kernel takes most of the device's time, which is so of most scripts.
inline std::vector<std::string> kinds(const Explanation& explanation) {
  std::vector<std::string> found = texts_of(explanation.findings, "kind");
  std::erase(found, "dominant_kernel");
  return found;
}

inline Cell of_finding(const Explanation& explanation, const std::string& kind, std::string_view key) {
  const Table& findings = explanation.findings;
  const auto row = std::ranges::find(findings.rows, Cell(kind), [](const auto& cells) { return cells[1]; });
  return row != findings.rows.end() ? row->at(findings.column(key)) : Cell();
}

/// Of the first of kinds().
inline std::string evidence(const Explanation& explanation) {
  return std::get<std::string>(of_finding(explanation, kinds(explanation).at(0), "evidence"));
}

}  // namespace kernlap::analysis
