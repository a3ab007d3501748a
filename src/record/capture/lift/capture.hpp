// One launch on its way into the captures folder.
#pragma once

#include <memory>

#include "record/capture/lift/lifting.hpp"
#include "record/capture/lift/snapshot.hpp"

namespace kernlap::capture::lift {

/// One thread uses it at a time. It must not be destroyed while `advance` finds reads.
class Capture {
 public:
  Capture(const Dispatch& next, const Request& request, std::string kernel, std::uint64_t number);

  const Dispatch& next() const { return next_; }
  const std::string& file_name() const { return file_name_; }

  /// These enqueue the reads, and wait for them unless they stall. Each gives an event to wait for if they did, or
  /// null.
  cl_event read_before(const Request& request);
  cl_event read_after(cl_event launch);

  /// Lets go of finished reads, and tells how many are left.
  std::size_t advance() { return before_.advance() + after_.advance(); }
  /// Writes the capture, or a warning that says why not.
  void conclude();
  /// Makes `conclude` write nothing, and warn with `reason` unless that is empty.
  void abandon(std::string reason);

 private:
  template <class Step>
  void attempt(Step step);
  cl_event await(Snapshot& snapshot);
  void describe(const Request& request);
  void publish_inputs();

  const Dispatch& next_;
  captured::Launch launch_;
  std::string file_name_;
  std::vector<Origin> origins_;
  Snapshot before_;
  Snapshot after_;
  bool has_stalled_ = false;
  bool is_abandoned_ = false;
  std::string reason_;
};

/// Concludes it now if its reads are over, and otherwise on a thread of ours, or at exit.
void conclude_when_read(std::shared_ptr<Capture> capture);

}  // namespace kernlap::capture::lift
