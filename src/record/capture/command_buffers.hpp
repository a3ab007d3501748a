// A command buffer's event may cover only its end, as on PoCL and Intel's CPU runtime. So a marker goes in front of it.
#pragma once

#include "record/capture/call.hpp"
#include "record/capture/handle_map.hpp"
#include "record/capture/queue_lifetimes.hpp"
#include "record/capture/queues.hpp"

namespace kernlap::capture {

/// A buffer counts as a reference to each of its queues, as it does in the driver.
struct CommandBufferQueues : HandleMap<std::vector<cl_command_queue>> {};

inline cl_command_buffer_khr hook(Call<Function::clCreateCommandBufferKHR>& call, cl_uint count,
                                  const cl_command_queue* queues, const cl_command_buffer_properties_khr* properties,
                                  cl_int* error) {
  cl_command_buffer_khr buffer = call.forward(count, queues, properties, error);
  if (buffer == nullptr) return nullptr;
  guarded([&] {
    process_local<CommandBufferQueues>().set(buffer, {queues, queues + count});
    for (cl_command_queue queue : std::span(queues, count)) note_retained(queue);
  });
  return buffer;
}

inline void note_retained(cl_command_buffer_khr buffer) { process_local<CommandBufferQueues>().retain(buffer); }

inline void note_released(cl_command_buffer_khr buffer) {
  if (const auto queues = process_local<CommandBufferQueues>().release(buffer)) {
    for (cl_command_queue queue : *queues) note_released(queue);
  }
}

/// Takes clEnqueueCommandBufferKHR's arguments. Gives the event of a marker that ends with the queue's earlier
/// commands, or null. The marker has no wait list: if the driver refuses the buffer, the marker stays in the queue, and
/// must not hold that up.
inline cl_event mark_start(const Passage& call, cl_uint count, cl_command_queue* queues, cl_command_buffer_khr buffer,
                           cl_uint /*wait_count*/, const cl_event* /*waits*/, cl_event* /*event*/) {
  cl_command_queue queue = count == 1 && queues != nullptr ? *queues : nullptr;
  if (count == 0) {
    process_local<CommandBufferQueues>().update(buffer,
                                                [&](const auto& own) { queue = own.size() == 1 ? own[0] : nullptr; });
  }
  // An unknown queue may be invalid. On an out-of-order one, the buffer does not wait for the earlier commands.
  if (queue_id(queue) == 0 || watch_of(call, queue).out_of_order()) return nullptr;
  cl_event marker = nullptr;
  return call.next.clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker) == CL_SUCCESS ? marker : nullptr;
}

}  // namespace kernlap::capture
