#pragma once

#include "analyse/explain/explain.hpp"
#include "analyse/export/terminal.hpp"

namespace kernlap::exporter {

void print_explanation(Terminal& out, const analysis::Explanation& explanation, std::size_t processes);

}  // namespace kernlap::exporter
