// What a trace holds of each of a network's layers, and the time that this makes in one inference.
#pragma once

#include "analyse/table/table.hpp"
#include "analyse/timeline/timeline.hpp"

namespace kernlap::analysis {

/// The occurrences are the layer's commands.
struct LayerActivity : Occurrences {
  std::vector<std::string_view> kernels;
  /// Without the time that a thread spent meanwhile in the layers of a subgraph.
  std::vector<Nanoseconds> spans;
  std::vector<Nanoseconds> tasks;

  /// Medians over the inferences. Where those did unequal work, a layer that `may_vary` has the mean, and any other
  /// has lost records, so that its time is unknown.
  Cell device_time(std::int64_t inferences, bool may_vary) const;
  Cell host_time(std::int64_t inferences, bool may_vary) const;
};

/// One for each of the process's labels, whose kernels' names it borrows.
std::vector<LayerActivity> layer_activity(const timeline::Process& process);

}  // namespace kernlap::analysis
