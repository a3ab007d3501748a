// A command buffer's event may cover only its end, as on PoCL and Intel's CPU runtime. So a marker goes in front of it.
#pragma once

#include "record/capture/members.hpp"
#include "record/capture/queues.hpp"

namespace kernlap::capture {

inline cl_command_buffer_khr hook(Call<Function::clCreateCommandBufferKHR>& call, cl_uint count,
                                  const cl_command_queue* queues, const cl_command_buffer_properties_khr* properties,
                                  cl_int* error) {
  cl_command_buffer_khr buffer = call.forward(count, queues, properties, error);
  if (buffer != nullptr) guarded([&] { note_sequence(buffer, {queues, count}); });
  return buffer;
}

inline cl_command_buffer_khr hook(Call<Function::clRemapCommandBufferKHR>& call, cl_command_buffer_khr original,
                                  Word is_automatic, cl_uint count, const cl_command_queue* queues, Word handle_count,
                                  Word handles, Word new_handles, cl_int* error) {
  cl_command_buffer_khr buffer =
      call.forward(original, is_automatic, count, queues, handle_count, handles, new_handles, error);
  if (buffer != nullptr) guarded([&] { note_sequence(buffer, {queues, count}, original); });
  return buffer;
}

inline cl_int hook(Call<Function::clCommandNDRangeKernelKHR>& call, cl_command_buffer_khr buffer, Word queue,
                   Word properties, cl_kernel kernel, cl_uint dimensions, Sizes offset, Sizes global, Sizes local,
                   Word wait_count, Word waits, Word point, Word handle) {
  if (call.forward(buffer, queue, properties, kernel, dimensions, offset, global, local, wait_count, waits, point,
                   handle) == CL_SUCCESS)
    guarded([&] { add_member(call.next, buffer, kernel, dimensions, global, local); });
  return call.status;
}

inline cl_int hook(Call<Function::clUpdateMutableCommandsKHR>& call, cl_command_buffer_khr buffer, Word count,
                   Word types, Word changes) {
  if (call.forward(buffer, count, types, changes) == CL_SUCCESS) guarded([&] { forget_sizes(buffer); });
  return call.status;
}

inline void note_retained(cl_command_buffer_khr buffer) { retain_sequence(buffer); }
inline void note_released(cl_command_buffer_khr buffer) { release_sequence(buffer); }

/// Takes clEnqueueCommandBufferKHR's arguments. Gives the event of a marker that ends with the queue's earlier
/// commands, or null. The marker has no wait list: if the driver refuses the buffer, the marker stays in the queue, and
/// must not hold that up.
inline cl_event mark_start(const Passage& call, cl_uint count, cl_command_queue* queues, cl_command_buffer_khr buffer,
                           cl_uint /*wait_count*/, const cl_event* /*waits*/, cl_event* /*event*/) {
  cl_command_queue queue = count == 1 && queues != nullptr ? *queues : nullptr;
  if (count == 0) queue = only_queue_of(buffer);
  // An unknown queue may be invalid. On an out-of-order one, the buffer does not wait for the earlier commands.
  if (queue_id(queue) == 0 || watch_of(call, queue).out_of_order()) return nullptr;
  cl_event marker = nullptr;
  return call.next.clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker) == CL_SUCCESS ? marker : nullptr;
}

}  // namespace kernlap::capture
