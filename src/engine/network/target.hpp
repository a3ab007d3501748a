// A device, with all that a network's plans share on it.
#pragma once

#include <mutex>

#include "engine/graph/layer.hpp"
#include "engine/graph/memo.hpp"
#include "kernlap/registry.hpp"

namespace kernlap::network {

/// Thread-safe.
class Target {
 public:
  /// Without a form, it has the device's own.
  Target(Device target, std::optional<KernelForm> wanted_form);

  /// Through the disk cache.
  Program build(const std::string& source);
  /// None if it has not been.
  Program built(const std::string& source);
  /// The first `sizes` that were given for `key`.
  Shape first_given(const std::string& key, Shape sizes);
  /// Throws Error if a network that needs `bytes` does not fit.
  void check_fits(std::size_t bytes) const;

  const Device device;
  const KernelForm form;
  const graph::MemoryLimits limits;
  const bool has_float64;
  graph::Memo memo;

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, Program> programs_;
  std::unordered_map<std::string, Shape> first_given_;
};

}  // namespace kernlap::network
