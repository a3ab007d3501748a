#pragma once

#include <CL/cl.h>

#include <string>
#include <string_view>

namespace kernlap {

/// "CL_OUT_OF_RESOURCES (-5)".
std::string describe_status(cl_int status);

/// Throws Error, "cannot `action`: CL_...", unless `status` is CL_SUCCESS.
void check_status(cl_int status, std::string_view action);

}  // namespace kernlap
