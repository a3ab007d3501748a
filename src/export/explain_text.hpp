#pragma once

#include "analysis/explain.hpp"
#include "export/terminal.hpp"

namespace kernlap::exporter {

void print_explanation(Terminal& out, const analysis::Explanation& explanation);

}  // namespace kernlap::exporter
