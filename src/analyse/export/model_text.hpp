#pragma once

#include "analyse/export/terminal.hpp"
#include "analyse/report/model_report.hpp"

namespace kernlap::exporter {

/// The layers, and then the latency, which is what stays on the screen.
void print_model(Terminal& out, const analysis::ModelReport& report, bool shows_layers);

}  // namespace kernlap::exporter
