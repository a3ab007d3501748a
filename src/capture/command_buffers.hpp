// A command buffer's event may cover only its end, as on PoCL and Intel's CPU runtime. So a marker goes in front of it.
#pragma once

#include "capture/call.hpp"
#include "capture/handle_map.hpp"
#include "capture/queues.hpp"

namespace kernlap::capture {

/// The queue of each buffer that has just one.
struct CommandBufferQueues : HandleMap<cl_command_queue> {};

inline cl_command_buffer_khr hook(Call<Function::clCreateCommandBufferKHR> call, cl_uint count,
                                  const cl_command_queue* queues, const cl_command_buffer_properties_khr* properties,
                                  cl_int* error) {
  cl_command_buffer_khr buffer = call.forward(count, queues, properties, error);
  if (buffer != nullptr)
    guarded([&] { process_local<CommandBufferQueues>().set(buffer, count == 1 ? *queues : nullptr); });
  return buffer;
}

/// Takes clEnqueueCommandBufferKHR's arguments. Gives the event of a marker that ends when the buffer may start, or
/// null.
inline cl_event mark_start(const Dispatch& next, cl_uint count, cl_command_queue* queues, cl_command_buffer_khr buffer,
                           cl_uint wait_count, const cl_event* waits, cl_event* /*event*/) {
  cl_command_queue queue = count == 0 ? process_local<CommandBufferQueues>().get(buffer) : nullptr;
  if (count == 1 && queues != nullptr) queue = *queues;
  // Without a wait list, a marker waits for all earlier commands, which on an out-of-order queue the buffer does not.
  if (queue == nullptr || (wait_count == 0 && watch_of(next, queue).out_of_order())) return nullptr;
  cl_event marker = nullptr;
  return next.clEnqueueMarkerWithWaitList(queue, wait_count, waits, &marker) == CL_SUCCESS ? marker : nullptr;
}

}  // namespace kernlap::capture
