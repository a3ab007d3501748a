// A device, with all that a network's plans share on it.
#pragma once

#include <array>
#include <mutex>

#include "engine/graph/layer.hpp"
#include "engine/graph/memo.hpp"
#include "engine/kernels/kernel_step.hpp"

namespace kernlap::network {

/// Thread-safe.
class Target {
 public:
  /// Without a form, it has the device's own. Matrix units that are given are used without a check.
  Target(Device target, std::optional<KernelForm> wanted_form, std::optional<ops::MatrixUnits> units = {});

  /// Through the disk cache.
  Program build(const std::string& source);
  /// None if it has not been.
  Program built(const std::string& source);
  /// The first `sizes` that were given for `key`.
  Shape first_given(const std::string& key, Shape sizes);
  /// Those on offer, if they pass their check, which may take seconds. Otherwise none, and `warnings` says why.
  ops::MatrixUnits matrix_units(ops::UnitWork work);
  std::vector<std::string> warnings();
  /// Throws Error if a network that needs `bytes` does not fit.
  void check_fits(std::size_t bytes) const;

  const Device device;
  const KernelForm form;
  const graph::MemoryLimits limits;
  const bool has_float64;
  const std::size_t compute_units;
  graph::Memo memo;

  /// A program for chains, and the programs of this target whose kernels it holds.
  struct Linked {
    Program program;
    std::vector<cl_program> kernels = {};
  };
  std::vector<Linked> linked;  ///< Only the first plan adds to it.

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, Program> programs_;
  std::unordered_map<std::string, Shape> first_given_;

  std::mutex units_mutex_;
  std::array<std::optional<ops::MatrixUnits>, 4> units_;  ///< By UnitWork.
  std::vector<std::string> warnings_;
};

}  // namespace kernlap::network
