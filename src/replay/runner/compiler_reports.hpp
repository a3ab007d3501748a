// What the makers' compilers say of a kernel, beyond OpenCL's queries.
#pragma once

#include "replay/job/job.hpp"

namespace kernlap::replay {

/// Adds the registers and spills from the log of a build with -cl-nv-verbose.
void read_ptxas_log(std::string_view log, std::string_view kernel, KernelNeeds& needs);

/// Fills in the result's needs and AMD target, if the binary is an AMD code object with that kernel.
void read_amd_metadata(std::string_view binary, std::string_view kernel, Result& result);

}  // namespace kernlap::replay
