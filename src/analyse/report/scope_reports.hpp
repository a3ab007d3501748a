#pragma once

#include "analyse/report/report.hpp"

namespace kernlap::analysis {

/// A row for each scope's path, with the device time of the commands enqueued in it and in the scopes inside it.
std::unique_ptr<ReportGatherer> by_layer(const Split& split);

/// A row for each name of scheduler work under each scope, with its wall time.
std::unique_ptr<ReportGatherer> by_task(const Split& split);

}  // namespace kernlap::analysis
