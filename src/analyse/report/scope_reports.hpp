#pragma once

#include "analyse/report/report.hpp"

namespace kernlap::analysis {

/// A row for each scope's path, with the device time of the commands enqueued in it and in the scopes inside it.
Table by_layer(const Run& run, const Split& split);

/// A row for each name of scheduler work under each scope, with its wall time.
Table by_task(const Run& run, const Split& split);

}  // namespace kernlap::analysis
