// Studies as text, JSON and a page.
#pragma once

#include "analyse/export/terminal.hpp"
#include "replay/study/study.hpp"

namespace kernlap::replay {

/// These two make one study's text. The first needs only its trials, so it can be shown while the rest is found.
void print_trials(exporter::Terminal& out, const Study& study);
void print_limits(exporter::Terminal& out, const Study& study);
/// A row for each, with whatever a check found, and the first that differs.
void print_summary(exporter::Terminal& out, std::span<const Study> studies);

void write_json(std::ostream& out, std::span<const Study> studies);

/// It needs no other file and runs no script. It holds the kernels' source, and none of their data but a mismatch's two
/// values.
void write_page(std::ostream& out, std::span<const Study> studies);

}  // namespace kernlap::replay
