// What the test programs share: a context and a queue on one device, and kernels whose length the fake driver honours.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "record/capture/entry_points.hpp"

namespace kernlap::scenario {

/// Ends the program with a message unless `status` is CL_SUCCESS.
void check(cl_int status, int line = __builtin_LINE(), const char* file = __builtin_FILE());

/// Calls an OpenCL function that ends in an error pointer, and checks that.
template <class Function, class... Arguments>
auto make(Function function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  auto result = function(arguments..., &status);
  check(status);
  return result;
}

struct Session {
  /// On the first platform whose name holds $SCENARIO_PLATFORM.
  explicit Session(std::vector<std::string> words);

  /// The n-th argument after the scenario's name.
  long number(std::size_t n) const { return std::stol(arguments.at(n)); }

  cl_command_queue make_queue(cl_command_queue_properties properties = 0, std::size_t device = 0) const;
  cl_kernel make_kernel(const std::string& name, cl_ulong duration = 1000, const char* options = "") const;
  cl_mem make_buffer(std::size_t size) const;
  cl_event make_user_event() const { return make(clCreateUserEvent, context); }
  /// One of the fake driver's counters.
  long counter(const char* name) const;

  template <class Pointer>
  Pointer extension(const char* name) const {
    return reinterpret_cast<Pointer>(clGetExtensionFunctionAddressForPlatform(platform, name));
  }

  std::vector<std::string> arguments;
  cl_platform_id platform = nullptr;
  std::vector<cl_device_id> devices;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
};

/// An extension function of the platform of `session`.
#define KERNLAP_EXTENSION(name) session.extension<decltype(&(name))>(#name)

void launch(cl_command_queue queue, cl_kernel kernel, long times = 1);
/// Launches once, and returns the event.
cl_event launch_after(cl_command_queue queue, cl_kernel kernel, const std::vector<cl_event>& waits = {});

using Scenarios = std::map<std::string, std::function<void(Session&)>>;
Scenarios answer_scenarios();
Scenarios capture_scenarios();
Scenarios command_scenarios();
Scenarios concurrency_scenarios();
Scenarios control_scenarios();
Scenarios driver_scenarios();
Scenarios endurance_scenarios();
Scenarios habit_scenarios();
Scenarios process_scenarios();
Scenarios vendor_scenarios();

}  // namespace kernlap::scenario
