#pragma once

#include <list>

#include "engine/network/chains.hpp"
#include "engine/network/compile.hpp"
#include "engine/network/lane.hpp"
#include "runtime/cl/kernel.hpp"

namespace kernlap::network {

/// The buffers that differ from run to run.
struct Bindings {
  std::vector<Buffer> inputs;
  std::shared_ptr<const std::vector<Buffer>> kept;  ///< From Executor::allocate_kept.
};

/// A recipe with queues, buffers, and kernels whose arguments are set. For one thread at a time.
class Executor {
 public:
  /// `compiled` must outlive it, and it must outlive every run for which needs_each_run_over() holds.
  Executor(const Compiled& compiled, const Target& target, std::shared_ptr<Lane> lane);

  const std::shared_ptr<Lane>& lane() const { return lane_; }
  std::size_t device_bytes() const { return device_bytes_; }
  /// Whether a run may still hold commands back when start() returns, so that the next must wait until it is done.
  bool needs_each_run_over() const { return has_calls_; }

  /// Thread-safe.
  std::vector<Buffer> allocate_kept() const;
  const Buffer& buffer(Step::Memory memory, const Bindings& bindings) const;

  /// Enqueues a run behind the lane's last. Gives an event for each output, and then one for it all. Never throws.
  std::vector<Event> start(const std::shared_ptr<const Bindings>& bindings);

 private:
  /// It holds copies of what a launch needs. Following pointers between a driver's enqueues is slow.
  struct Command {
    const Recipe::Work* step = nullptr;
    const Recipe::Call* call = nullptr;
    const Recipe::Launch* launch = nullptr;
    std::string step_name = {};
    Handle<cl_kernel> kernel = {};
    PackedRange range = {};
    std::vector<std::pair<std::uint32_t, Step::Memory>> bound_arguments = {};
  };
  /// One call, or launches on one queue of which only the first waits, and only the last needs an event. For
  /// intervals, the first gets one too. An event costs as much as a launch on some drivers.
  struct Segment {
    std::size_t queue = 0;
    std::vector<std::size_t> waits = {};  ///< Earlier segments.
    std::vector<Command> commands = {};
    /// The same with chains, if there are any. A recording needs each layer's own launches, and does not use them.
    std::vector<Command> chained = {};
  };

  void allocate_buffers();
  void cut_into_segments();
  void add_chains(Segment& segment, const Target& target);
  Command prepare(const Recipe::Work& step, const Recipe::Launch& launch, const Program& program) const;
  bool is_bound(Step::Memory memory) const;
  Event start_call(const Command& command, const Queue& queue, const Bindings& bindings,
                   const Queue::Events& after) const;
  void launch_all(cl_command_queue queue, const std::vector<Command>& commands, const Bindings& bindings,
                  std::span<const cl_event> waits, Handle<cl_event>* first, cl_event* last) const;

  const Recipe& recipe_;
  const Device device_;
  const std::shared_ptr<Lane> lane_;
  const graph::Schedule schedule_;
  const std::shared_ptr<const std::vector<Recipe::Fault>> faults_;
  std::size_t device_bytes_ = 0;
  bool has_calls_ = false;
  std::vector<Buffer> buffers_;                       ///< Null for those that are kept.
  std::map<std::size_t, std::size_t> kept_position_;  ///< By buffer.
  std::vector<Buffer> counters_;
  std::list<Chain> chains_;
  std::vector<Segment> segments_;
  std::vector<std::size_t> last_segment_;  ///< For each step.
};

}  // namespace kernlap::network
