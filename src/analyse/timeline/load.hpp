#pragma once

#include <filesystem>
#include <functional>
#include <span>

#include "analyse/timeline/stack_loader.hpp"

namespace kernlap::timeline {

/// Told what fraction of the work is done.
using Progress = std::function<void(double)>;

/// Reads traces (folders, or single files of them) as one timeline. A process that appears twice counts once. Damage
/// becomes warnings; throws Error for what is not a readable trace at all.
Timeline load(std::span<const std::filesystem::path> traces, const Progress& progress = {},
              const StackOptions& stacks = {});

}  // namespace kernlap::timeline
