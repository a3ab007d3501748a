// Linux's perf events, for the programs that this process starts. They need no signal, and no code in the program.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "base/clock.hpp"
#include "record/unwind/frame_rule.hpp"

namespace kernlap::sample {

struct Event {
  struct Sample {
    pid_t tid;
    unwind::Registers registers;
    std::vector<std::byte> stack;  ///< A copy, from the stack pointer up.
  };
  /// Of code.
  struct Mapping {
    unwind::Address begin;
    unwind::Address end;
    std::uint64_t offset;
    std::string path;
  };
  struct Fork {
    pid_t parent;
  };
  struct Exec {};

  Nanoseconds time = 0;
  pid_t pid = 0;
  std::variant<Sample, Mapping, Fork, Exec> what;
};

class CpuEvents {
 public:
  /// Of a thread's own time on a processor, outside the operating system. It is no round number, so that it does not
  /// fall in step with a program's timer.
  static constexpr Nanoseconds kPeriod = 2'003'000;

  /// Covers each program that the calling thread starts from now on, with its descendants. Throws Error with the
  /// system's reason, if it does not allow that.
  CpuEvents();
  CpuEvents(const CpuEvents&) = delete;
  CpuEvents& operator=(const CpuEvents&) = delete;
  ~CpuEvents();

  /// Those since the last call, in order.
  std::vector<Event> take();
  /// How many did not fit in the system's buffers.
  std::uint64_t lost() const { return lost_; }

 private:
  struct Ring;

  std::vector<Ring> rings_;
  std::uint64_t lost_ = 0;
};

}  // namespace kernlap::sample
