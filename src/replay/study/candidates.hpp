// The variants that `replay --sweep` tries.
#pragma once

#include "replay/job/job.hpp"

namespace kernlap::replay {

/// One for each combination of the values that `options` lists, as in "-DTILE=8,16 -DUNROLL=1,4". Throws Error if there
/// are too many.
std::vector<std::string> option_choices(const std::string& options);

/// Some dozens that divide the global size and suit the device, and the driver's own choice.
std::vector<Sizes> local_size_choices(const Sizes& global, const DeviceFacts& device, const KernelNeeds& needs);

}  // namespace kernlap::replay
