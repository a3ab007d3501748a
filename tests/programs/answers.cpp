// Scenarios that print what OpenCL answers, to be compared with and without kernlap.
#include <algorithm>
#include <iostream>

#include "session.hpp"

namespace kernlap::scenario {
namespace {

template <class Getter, class Handle>
void print_answer(const char* label, Getter getter, Handle handle, cl_uint name, std::size_t capacity = 64) {
  std::array<cl_ulong, 8> value{};
  std::size_t size = 0;
  const cl_int status = getter(handle, name, capacity, capacity > 0 ? value.data() : nullptr, &size);
  std::cout << ' ' << label << '=' << status;
  if (status != CL_SUCCESS) return;
  std::cout << '/' << size;
  for (const cl_ulong word : value) std::cout << ',' << word;
}

void examine_queue(cl_command_queue queue, cl_int status) {
  std::cout << "\nqueue " << status << ' ' << (queue != nullptr);
  if (queue == nullptr) return;
  print_answer("properties", clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
  print_answer("short", clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, 1);
  for (const std::size_t capacity : {0, 4, 8, 24, 64})
    print_answer("list", clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES_ARRAY, capacity);
  cl_event event = nullptr;
  check(clEnqueueMarkerWithWaitList(queue, 0, nullptr, &event));
  check(clFinish(queue));
  cl_ulong stamp = 0;
  std::cout << " stamp=" << clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof stamp, &stamp, nullptr);
  check(clReleaseEvent(event));
  check(clReleaseCommandQueue(queue));
}

void queue_answers(Session& session) {
  cl_int status = 0;
  for (const cl_command_queue_properties bits : {0UL, 1UL, 2UL, 3UL, 0UL, 1UL << 20}) {
    cl_command_queue queue = clCreateCommandQueue(session.context, session.devices[0], bits, &status);
    examine_queue(queue, status);
  }
  const std::vector<std::vector<cl_queue_properties>> lists{
      {},
      {0},
      {CL_QUEUE_PROPERTIES, 0, 0},
      {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0},
      {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0},
      {CL_QUEUE_PRIORITY_KHR, CL_QUEUE_PRIORITY_LOW_KHR, 0},
      {0x7777, 1, 0}};
  for (const auto create :
       {&clCreateCommandQueueWithProperties,
        session.extension<decltype(&clCreateCommandQueueWithProperties)>("clCreateCommandQueueWithPropertiesKHR")}) {
    if (create == nullptr) continue;
    for (const auto& list : lists) {
      cl_command_queue queue =
          create(session.context, session.devices[0], list.empty() ? nullptr : list.data(), &status);
      examine_queue(queue, status);
    }
  }
}

void invalid_calls(Session& session) {
  cl_kernel kernel = session.make_kernel("work");
  const std::size_t items = 1;
  auto* untouched = reinterpret_cast<cl_event>(&session);
  cl_event event = untouched;
  cl_event none = nullptr;
  cl_ulong stamp = 0;
  cl_int status = 0;
  // PoCL 3.1 crashes on a null kernel, and on a wait list that is null or holds null.
  const bool spare_pocl = std::ranges::count(session.arguments, "spare-pocl") > 0;
  const std::array answers{
      clEnqueueNDRangeKernel(nullptr, kernel, 1, nullptr, &items, nullptr, 0, nullptr, &event),
      spare_pocl ? 0 : clEnqueueNDRangeKernel(session.queue, nullptr, 1, nullptr, &items, nullptr, 0, nullptr, &event),
      clEnqueueNDRangeKernel(session.queue, kernel, 9, nullptr, nullptr, nullptr, 0, nullptr, nullptr),
      spare_pocl ? 0 : clEnqueueNDRangeKernel(session.queue, kernel, 1, nullptr, &items, nullptr, 5, nullptr, nullptr),
      spare_pocl ? 0 : clEnqueueNDRangeKernel(session.queue, kernel, 1, nullptr, &items, nullptr, 1, &none, nullptr),
      clEnqueueMarker(session.queue, nullptr),
      clWaitForEvents(3, nullptr),
      clWaitForEvents(0, &none),
      clFinish(nullptr),
      clFlush(nullptr),
      clReleaseEvent(nullptr),
      clReleaseMemObject(nullptr),
      clReleaseCommandQueue(nullptr),
      clGetEventProfilingInfo(nullptr, CL_PROFILING_COMMAND_END, sizeof stamp, &stamp, nullptr),
      clGetEventProfilingInfo(session.make_user_event(), CL_PROFILING_COMMAND_END, sizeof stamp, &stamp, nullptr),
      clGetCommandQueueInfo(nullptr, CL_QUEUE_PROPERTIES, sizeof stamp, &stamp, nullptr),
      clGetCommandQueueInfo(session.queue, CL_QUEUE_PROPERTIES, 0, nullptr, nullptr),
      clBuildProgram(nullptr, 0, nullptr, nullptr, nullptr, nullptr),
      (clCreateCommandQueue(session.context, nullptr, 0, &status), status),
      (clCreateProgramWithSource(session.context, 0, nullptr, nullptr, &status), status),
      (clCreateBuffer(session.context, 0, 0, nullptr, &status), status)};
  for (const cl_int answer : answers) std::cout << answer << ' ';
  std::cout << (clCreateBuffer(session.context, 0, 0, nullptr, nullptr) == nullptr) << (event == untouched) << '\n';
}

void reference_counts(Session& session) {
  cl_event gate = session.make_user_event();
  cl_event event = launch_after(session.queue, session.make_kernel("work"), {gate});
  for (int step = 0; step < 2; ++step) {
    print_answer("event", clGetEventInfo, event, CL_EVENT_REFERENCE_COUNT);
    check(clRetainEvent(event));
  }
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  launch(session.queue, session.make_kernel("work"), 5);
  check(clFinish(session.queue));
  print_answer("event", clGetEventInfo, event, CL_EVENT_REFERENCE_COUNT);
  print_answer("queue", clGetCommandQueueInfo, session.queue, CL_QUEUE_REFERENCE_COUNT);
  print_answer("context", clGetContextInfo, session.context, CL_CONTEXT_REFERENCE_COUNT);
  for (const char* name : {"events", "flushes", "finishes"}) std::cout << ' ' << name << '=' << session.counter(name);
}

}  // namespace

Scenarios answer_scenarios() {
  return {{"queue-answers", queue_answers}, {"invalid-calls", invalid_calls}, {"reference-counts", reference_counts}};
}

}  // namespace kernlap::scenario
