// A network's layers as a table for Terminal, with what is not a number in a note below each row.
#pragma once

#include "analyse/report/model_report.hpp"

namespace kernlap::exporter {

struct LayerText {
  analysis::Report report;
  std::vector<std::string> remarks;  ///< What the table leaves out.
  std::string costliest;             ///< The few rows that take the most time of their own.
};

/// Every node, in the network's order. A body is indented under its node, whose times include it.
LayerText list_layers(const analysis::LayerReport& layers);

/// The same with each repeated block once, and without rows for the nodes that take little or no time. A network too
/// small to gain by that is listed.
LayerText summarise_layers(const analysis::LayerReport& layers);

}  // namespace kernlap::exporter
