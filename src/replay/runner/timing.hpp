// Checks and times variants of one capture.
#pragma once

#include <optional>

#include "replay/runner/element_types.hpp"

namespace kernlap::replay {

class Timer {
 public:
  Timer(const Stage& stage, const captured::Shelf& shelf, const Job& job) : stage_(stage), shelf_(shelf), job_(job) {}

  /// Fills in the outputs' comparisons and the times.
  void measure(const Variant& variant, Result& result);

 private:
  using State = std::vector<std::string_view>;  ///< Of each memory. An empty one is not compared.

  Comparison compare_state(const Builder& builder, const State& expected, const State& found);
  Nanoseconds repeat(const BuiltKernel& built, const Variant& variant) const;
  void race(const BuiltKernel& built, const Variant& variant, Result& result) const;

  const Stage& stage_;
  const captured::Shelf& shelf_;
  const Job& job_;
  std::vector<std::size_t> written_;  ///< The memories that the current variant, or the captured launch, changes.
  std::optional<std::vector<Declaration>> declarations_;
  std::string declared_with_;                                   ///< The options that those are for.
  Nanoseconds best_ = std::numeric_limits<Nanoseconds>::max();  ///< Among the variants that matched.
};

/// Fills in the result's needs and local size. The kernel must have its arguments.
void describe_kernel(const Stage& stage, const BuiltKernel& built, Result& result);

}  // namespace kernlap::replay
