#pragma once

#include <ostream>

#include "analyse/compare/diff.hpp"
#include "analyse/explain/explain.hpp"
#include "analyse/report/model_totals.hpp"
#include "analyse/report/overview.hpp"

namespace kernlap::exporter {

void write_json(std::ostream& out, const analysis::Overview& overview, const analysis::Report& report);
void write_json(std::ostream& out, const analysis::Overview& overview, const analysis::ModelReport& model,
                analysis::ModelRows by);
void write_json(std::ostream& out, const analysis::Comparison& comparison);
/// The steps of a stream's critical path take a second time through it.
void write_json(std::ostream& out, const analysis::Survey& survey, const analysis::Explanation& explanation,
                bool has_steps = true);

/// `text` as a JSON string, with U+FFFD for invalid UTF-8.
std::string json_string(std::string_view text);

}  // namespace kernlap::exporter
