// We turn profiling on in every queue. This keeps the program from noticing.
#pragma once

#include <functional>
#include <optional>
#include <tuple>
#include <vector>

#include "record/capture/entry_points.hpp"

namespace kernlap::capture {

/// Such a queue gets no profiling, because its commands run on another.
inline constexpr cl_command_queue_properties kRecordableQcom = 1 << 30;

using PropertyList = std::vector<cl_queue_properties>;

/// `properties` with profiling turned on; empty if it is on already, or the queue is on the device.
PropertyList with_profiling(const cl_queue_properties* properties);

/// A property list with its terminator; empty for null.
PropertyList copy_of(const cl_queue_properties* properties);
inline PropertyList copy_of(cl_command_queue_properties properties) { return {properties}; }

/// How the queue that the program asked for would have answered.
struct Disguise {
  bool hides_profiling = false;
  bool gives_stamps = false;                  ///< Although it has no profiling.
  std::optional<PropertyList> reported_list;  ///< CL_QUEUE_PROPERTIES_ARRAY.
};

using QueueRequest = std::tuple<cl_device_id, Function, PropertyList>;

/// Learns the answers from a twin, a queue made just as the program asked, the first time that it makes this request.
/// The questions may later come from an event callback, where creating a queue is not allowed.
Disguise make_disguise(const Dispatch& next, const QueueRequest& request,
                       const std::function<cl_command_queue()>& make_twin);

/// Call it for every new queue, whose address may have been another's.
void set_disguise(cl_command_queue queue, Disguise disguise);
Disguise disguise_of(cl_command_queue queue);

cl_command_queue_properties as_program_sees(cl_command_queue queue, cl_command_queue_properties properties);

/// clGetCommandQueueInfo and clGetEventProfilingInfo, as they would answer without us.
cl_int disguised_queue_info(const Dispatch& next, cl_command_queue queue, cl_command_queue_info name, std::size_t size,
                            void* value, std::size_t* size_out);
cl_int disguised_profiling_info(const Dispatch& next, cl_event event, cl_profiling_info name, std::size_t size,
                                void* value, std::size_t* size_out);

}  // namespace kernlap::capture
