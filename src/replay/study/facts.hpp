// A study in sentences, which the terminal and the page share.
#pragma once

#include "analyse/table/table.hpp"
#include "replay/study/study.hpp"

namespace kernlap::replay {

struct Fact {
  std::string label;
  std::string text;
};

inline constexpr std::string_view kChangesNothing =
    "changed no memory in the program, so an edit that skips work would match too. Capture another launch.";

/// Its outputs, its time, and any verdict.
std::vector<Fact> facts_of_trial(const Study& study);
/// What it needs, what it does, and how that compares with the device's peaks.
std::vector<Fact> facts_of_limits(const Study& study);

/// Why a trial is not sound; empty if it is.
std::string fault_of(const Trial& trial);

/// A row for each study, or for each candidate of one sweep.
analysis::Table table_of(std::span<const Study> studies);

/// Says where the lines' counts are from, and what the columns mean.
std::string caption_of_lines(const Study& study);
inline constexpr std::array<std::string_view, 3> kLineHeadings{"runs", "active", "sectors"};
std::array<std::string, 3> cells_of(const Study& study, const LineCounts& line);

/// The first whose output differs, or null.
const Study* first_mismatch(std::span<const Study> studies);

}  // namespace kernlap::replay
