#pragma once

#include <cstdint>

#include "kernlap/device.hpp"
#include "kernlap/event.hpp"
#include "kernlap/launch.hpp"

namespace kernlap {

/// An OpenCL queue that takes events in and gives an event out. Copies share it. Thread-safe. Only finish() waits for
/// the device, but any function may run due handlers, as an Event's do. Once moved from, it may only be assigned to.
///
/// A command that waits for the host, or for another context, is held back, along with those after it, and reaches the
/// driver only when that has succeeded. If a dependency has failed or the driver refuses a command, its event fails,
/// and so does every later command's until finish(): on an in-order queue, those depend on it too.
/// Held commands still run after the last copy of the queue is dropped.
class KERNLAP_API Queue {
 public:
  using Events = std::vector<Event>;
  /// Enqueues on `queue` behind `waits`, which are `count` events or null, writes `event`, and returns an OpenCL
  /// status.
  using Command =
      std::function<std::int32_t(cl_command_queue queue, std::uint32_t count, const cl_event* waits, cl_event* event)>;

  /// In order, and with profiling, which an event's intervals need.
  explicit Queue(const Device& device);
  static Queue retain(cl_command_queue queue);

  cl_command_queue get() const;

  /// Throws Error for a malformed range or too few arguments. A kernel from Kernel::retain may have the rest set
  /// already.
  Event launch(const Kernel& kernel, Range range, std::vector<Argument> arguments, const Events& after = {}) const;

  /// The host's bytes must stay valid until the event is done.
  Event write(const Buffer& target, std::span<const std::byte> source, const Events& after = {}) const;
  Event read(const Buffer& source, std::span<std::byte> target, const Events& after = {}) const;

  /// Any other command, or another library's. It may be called later and on another thread, in the caller's scope,
  /// and must not wait for events.
  /// `name` is for messages.
  Event enqueue(std::string name, Command command, const Events& after = {}) const;

  /// Waits for every command so far. If one was skipped or refused, it throws Error with the cause, and the queue is
  /// usable again. A command that fails on the device reports that through its own event.
  void finish() const;

 private:
  class Shared;
  explicit Queue(Handle<cl_command_queue> queue);

  std::shared_ptr<Shared> shared_;
};

}  // namespace kernlap
