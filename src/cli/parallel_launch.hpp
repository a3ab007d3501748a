#pragma once

#include <optional>

#include "trace/folder.hpp"

namespace kernlap::cli {

/// This process's place in the MPI job or Slurm step that started it, from the launcher's environment variables.
std::optional<trace::Membership> parallel_membership();

}  // namespace kernlap::cli
