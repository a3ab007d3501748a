#pragma once

#include "analyse/table/table.hpp"
#include "analyse/timeline/timeline.hpp"

namespace kernlap::analysis {

struct ModelReport : Report {
  std::vector<std::string> warnings;

  const Cell& figure(std::string_view key) const;
};

/// A row for each layer, in the network's order. Empty unless `kernlap model` wrote the trace.
std::optional<ModelReport> model_report(const timeline::Timeline& timeline);

/// A row for each type of the nodes that ran, the costliest first. Fused nodes count with the node that they are part
/// of.
Report by_type(const ModelReport& layers);

}  // namespace kernlap::analysis
