#pragma once

#include "engine/network/recipe.hpp"

namespace kernlap::network {

/// Calls `build` for each of `sources`, and `built` after it, never twice at once. On several threads for a GPU; the
/// CPU drivers build one program at a time anyway.
void build_each(const Device& device, const std::vector<Recipe::Source*>& sources,
                const std::function<void(Recipe::Source&)>& build, const std::function<void()>& built = {});

/// Oclgrind claims to be every type of device. It runs commands inside clFlush, and is not thread-safe.
bool is_simulator(const Device& device);
inline bool is_real_gpu(const Device& device) { return device.info().is_gpu && !is_simulator(device); }

}  // namespace kernlap::network
