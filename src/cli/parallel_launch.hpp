#pragma once

#include <optional>

#include "trace/launcher.hpp"

namespace kernlap::cli {

/// This process's place in the innermost MPI job or Slurm step that started it.
std::optional<trace::Membership> parallel_membership();

}  // namespace kernlap::cli
