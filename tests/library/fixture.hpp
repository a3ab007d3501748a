// For tests of libkernlap on the fake driver. Each test runs in a process of its own.
#pragma once

#include <CL/cl.h>
#include <gmock/gmock.h>

#include "kernlap/kernlap.hpp"

namespace kernlap {

using namespace std::chrono_literals;
using State = Event::State;
using testing::ElementsAre;
using testing::HasSubstr;

inline auto throws(const std::string& text) { return testing::ThrowsMessage<Error>(HasSubstr(text)); }

/// While it lives, the host's clock stands still for kernlap and the fake driver, except when it is moved.
class ScriptedClock {
 public:
  static constexpr std::int64_t kStart = 1'000'000'000;
  ScriptedClock();
  ScriptedClock(const ScriptedClock&) = delete;
  ScriptedClock& operator=(const ScriptedClock&) = delete;
  ~ScriptedClock();

  static void advance(std::chrono::nanoseconds step);
};

struct FakeDevice {
  /// `script` is for KERNLAP_FAKE, and counts only for a process's first device.
  explicit FakeDevice(const char* script = "");

  Event launch(const char* name, std::chrono::nanoseconds duration = 0ns, const Queue::Events& after = {}) const {
    return launch_on(queue, name, duration, after);
  }
  Event launch_on(const Queue& target, const char* name, std::chrono::nanoseconds duration,
                  const Queue::Events& after = {}) const;
  /// A finished command whose QUEUED, SUBMIT, START and END are these.
  Event stamped(const std::array<cl_ulong, 4>& stamps) const;
  long counter(const char* name) const;

  Device device;
  Queue queue;
};

/// Each measurement as "name=value unit".
std::vector<std::string> readings(const Instrument& instrument);

}  // namespace kernlap
