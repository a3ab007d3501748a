#pragma once

#include <functional>
#include <unordered_map>

#include "analyse/timeline/timeline.hpp"

namespace kernlap::analysis {

/// Follows one process's allocations from slice to slice. A view has no bytes of its own, and keeps its parent alive.
class Ledger {
 public:
  struct Entry {
    std::int64_t bytes = 0;
    std::size_t row = 0;  ///< For its user.
    bool is_released = false;
    trace::Id parent = 0;
    std::size_t holders = 1;  ///< The program, and its views that are alive.
  };

  /// Goes through the slice's own events, in order. `made` may set the entry's row.
  void add(const timeline::Process& process, const std::function<void(const timeline::Allocation&, Entry&)>& made,
           const std::function<void(Nanoseconds, const Entry&)>& freed);

  const std::unordered_map<trace::Id, Entry>& alive() const { return alive_; }

 private:
  std::unordered_map<trace::Id, Entry> alive_;
};

}  // namespace kernlap::analysis
