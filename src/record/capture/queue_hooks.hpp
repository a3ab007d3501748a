// Hooks for making, asking about and finishing queues.
#pragma once

#include "record/capture/disguise.hpp"
#include "record/capture/events.hpp"
#include "record/capture/queue_lifetimes.hpp"
#include "record/capture/queues.hpp"

namespace kernlap::capture {

/// Tries for a queue with profiling. If the driver refuses, the program's own request gets the driver's own answer.
template <Function F, class Properties>
cl_command_queue create_queue(Call<F>& call, cl_context context, cl_device_id device, Properties asked, Properties ours,
                              bool adds_profiling, cl_int* error) {
  cl_command_queue queue = adds_profiling ? call.invoke(context, device, ours, error) : nullptr;
  if (queue == nullptr) {
    adds_profiling = false;
    queue = call.invoke(context, device, asked, error);
  }
  call.record();
  if (queue == nullptr) return nullptr;
  guarded([&] {
    note_created(queue);
    Disguise disguise;
    if (adds_profiling) {
      disguise = make_disguise(call.next, {device, F, copy_of(asked)},
                               [&] { return call.real(context, device, asked, nullptr); });
    }
    set_disguise(queue, std::move(disguise));
    describe_new_queue(call.next, queue);
  });
  return queue;
}

inline cl_command_queue hook(Call<Function::clCreateCommandQueue>& call, cl_context context, cl_device_id device,
                             cl_command_queue_properties asked, cl_int* error) {
  const cl_command_queue_properties ours = asked | ((asked & kRecordableQcom) != 0 ? 0 : CL_QUEUE_PROFILING_ENABLE);
  return create_queue(call, context, device, asked, ours, ours != asked, error);
}

template <Function F>
  requires kIsOneOf<F, Function::clCreateCommandQueueWithProperties, Function::clCreateCommandQueueWithPropertiesKHR>
cl_command_queue hook(Call<F>& call, cl_context context, cl_device_id device, const cl_queue_properties* asked,
                      cl_int* error) {
  PropertyList ours;
  guarded([&] { ours = with_profiling(asked); });
  return create_queue(call, context, device, asked, std::as_const(ours).data(), !ours.empty(), error);
}

inline cl_int hook(Call<Function::clSetCommandQueueProperty>& call, cl_command_queue queue,
                   cl_command_queue_properties properties, cl_bool enable, cl_command_queue_properties* old) {
  if (call.forward(queue, properties, enable, old) != CL_SUCCESS) return call.status;
  guarded([&] {
    if (old != nullptr) *old = as_program_sees(queue, *old);
    Disguise disguise = disguise_of(queue);
    if ((properties & CL_QUEUE_PROFILING_ENABLE) != 0) disguise.hides_profiling = false;
    set_disguise(queue, std::move(disguise));
    describe_queue(call.next, queue);
  });
  return CL_SUCCESS;
}

/// For the functions that we answer in the driver's place.
template <class Answer>
cl_int record_answer(Passage& call, Answer answer) {
  call.begin = host_now();
  call.status = answer();
  call.end = host_now();
  call.record();
  return call.status;
}

inline cl_int hook(Call<Function::clGetCommandQueueInfo>& call, cl_command_queue queue, cl_command_queue_info name,
                   std::size_t size, void* value, std::size_t* size_out) {
  // Events that we hold count as references.
  if (name == CL_QUEUE_REFERENCE_COUNT) guarded([&] { collect({.queue = queue_id(queue)}); });
  return record_answer(call, [&] { return disguised_queue_info(call.next, queue, name, size, value, size_out); });
}

inline cl_int hook(Call<Function::clGetEventProfilingInfo>& call, cl_event event, cl_profiling_info name,
                   std::size_t size, void* value, std::size_t* size_out) {
  return record_answer(call, [&] {
    const cl_int status = disguised_profiling_info(call.next, event, name, size, value, size_out);
    call.in_vain = status == CL_PROFILING_INFO_NOT_AVAILABLE;
    return status;
  });
}

inline cl_int hook(Call<Function::clFlush>& call, cl_command_queue queue) {
  call.invoke(queue);
  guarded([&] { call.record(queue_id(queue)); });
  return call.status;
}

inline cl_int hook(Call<Function::clFinish>& call, cl_command_queue queue) {
  collect_before_wait(call.thread);
  Evidence evidence;
  guarded([&] { evidence = {.queue = queue_id(queue), .through = last_event_id()}; });
  call.announce();
  call.invoke(queue);
  call.record(evidence.queue);
  evidence.time = call.end;
  collect_after_wait(call, call.status == CL_SUCCESS ? evidence : Evidence{});
  return call.status;
}

inline cl_int hook(Call<Function::clReleaseCommandQueue>& call, cl_command_queue queue) {
  trace::Id id = 0;
  bool is_last = true;
  guarded([&] {
    id = queue_id(queue);
    is_last = note_released(queue);
  });
  call.announce();
  call.invoke(queue);
  call.record(id);
  if (is_last) collect({.queue = id});  // Some drivers finish the queue here.
  return call.status;
}

}  // namespace kernlap::capture
