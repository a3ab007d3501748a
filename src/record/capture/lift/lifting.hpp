// `run --capture`: chooses launches, and saves each around the program's own enqueue.
#pragma once

#include <memory>
#include <span>

#include "record/capture/call.hpp"

namespace kernlap::capture::lift {

/// A build of the recorder alone has none of this, which needs libraries.
inline constexpr bool kIsBuilt = KERNLAP_CAPTURES;
inline constinit std::atomic<bool> is_wanted{false};

/// Takes the choice of launches from the environment. Call it once, if there is a trace to write.
void start_lifting();

/// The arguments of a launch, which may be invalid.
struct Request {
  cl_command_queue queue;
  cl_kernel kernel;
  cl_uint axes;
  const std::size_t* global_offset;
  const std::size_t* global_size;
  const std::size_t* local_size;
  std::span<const cl_event> waits;
};

class Capture;

/// One call that launches a kernel. It throws nothing: a launch that cannot be captured becomes a warning.
class Lifting {
 public:
  /// If the launch is chosen, this reads its memory.
  Lifting(const Dispatch& next, const Request& request);

  /// Whether reads surround the launch, which then needs `waits` and an event.
  explicit operator bool() const { return capture_ != nullptr; }
  std::span<const cl_event> waits() const { return waits_; }

  /// Takes over the launch's event, which is null if the driver refused it. If the program wants one, this gives it an
  /// event that does not complete until the memory has been read again.
  void finish(cl_event event, cl_event* program_event);

 private:
  std::string name_;
  std::uint64_t program_ = 0;
  std::shared_ptr<Capture> capture_;
  std::vector<cl_event> waits_;
};

/// Call it after a wait, since the program may then end without running its exit handlers.
void conclude_finished_captures();

/// The launch's own event, if the program holds `event` in its place. Otherwise `event`.
cl_event event_behind(cl_event event);

}  // namespace kernlap::capture::lift
