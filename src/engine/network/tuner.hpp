#pragma once

#include "engine/network/recipe.hpp"

namespace kernlap::network {

/// Picks among a layer's candidates: the one that was measured fastest on this device, now or earlier, or else the
/// first. What it remembers depends on the layer's shapes and attributes, not on any name.
/// Whether the norm of their difference is within `tolerance` of the norm of `expected`, whose finite elements count.
bool agrees(const Tensor& result, const Tensor& expected, double tolerance);

class Tuner {
 public:
  Tuner(Target& target, bool measures) : target_(target), measures_(measures) {}

  /// `prepare` is the layer's whole implementation. In the other form of kernel, it is the reference for the results.
  std::size_t choose(const passes::Op& layer, const std::function<void(Step&)>& prepare,
                     const std::vector<Step::Candidate>& candidates);

  std::vector<std::string> warnings;

 private:
  std::optional<std::size_t> fastest(const passes::Op& layer, const std::function<void(Step&)>& prepare,
                                     const std::vector<Step::Candidate>& candidates);

  Target& target_;
  const Device& device_ = target_.device;
  const bool measures_;
  std::map<std::string, std::string> unsaved_;  ///< What the disk cache did not take.
};

}  // namespace kernlap::network
