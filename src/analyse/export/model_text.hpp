// What `kernlap model` prints. The latency comes last, because that is what stays on the screen.
#pragma once

#include "analyse/export/terminal.hpp"
#include "analyse/report/model_totals.hpp"

namespace kernlap::exporter {

/// The totals by operator and by module, and then the layers: a summary if it `folds`, and else every node.
void print_model(Terminal& out, const analysis::ModelReport& report, bool folds);

/// Only the totals by type or by module.
void print_model_totals(Terminal& out, const analysis::ModelReport& report, analysis::ModelRows by);

}  // namespace kernlap::exporter
