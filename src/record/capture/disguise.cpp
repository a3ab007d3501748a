#include "record/capture/disguise.hpp"

#include <pthread.h>

#include <atomic>
#include <cstring>
#include <mutex>
#include <unordered_map>

#include "base/query.hpp"
#include "record/capture/handle_map.hpp"
#include "record/capture/recorder.hpp"

namespace kernlap::capture {
namespace {

constexpr cl_command_queue_properties kProfiling = CL_QUEUE_PROFILING_ENABLE;

// Unlike our other tables, this one survives a fork, as the queues do.
constinit std::mutex mutex;
constinit std::atomic<std::unordered_map<cl_command_queue, Disguise>*> disguises{nullptr};

/// Calls `use` with the queue's disguise, if it has one.
template <class Use>
void with_disguise(cl_command_queue queue, Use use) {
  if (disguises == nullptr) return;
  const std::lock_guard lock(mutex);
  if (const auto found = disguises.load()->find(queue); found != disguises.load()->end()) use(found->second);
}

bool hides_profiling(cl_command_queue queue) {
  bool hidden = false;
  with_disguise(queue, [&](const Disguise& disguise) { hidden = disguise.hides_profiling; });
  return hidden;
}

/// Some drivers give stamps for a queue without profiling, even before its command has run. A marker on a queue of
/// our own tells, without a flush or a wait.
bool gives_stamps_unasked(const Dispatch& next, cl_device_id device, cl_event like) {
  struct Answers : HandleMap<std::optional<bool>> {};
  if (const std::optional<bool> known = process_local<Answers>().get(device)) return *known;

  bool gives = false;
  auto* context = query<cl_context>(next.clGetEventInfo, like, CL_EVENT_CONTEXT);
  if (cl_command_queue queue = next.clCreateCommandQueue(context, device, 0, nullptr)) {
    if (cl_event marker = nullptr; next.clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker) == CL_SUCCESS) {
      cl_ulong stamp = 0;
      gives = next.clGetEventProfilingInfo(marker, CL_PROFILING_COMMAND_QUEUED, sizeof stamp, &stamp, nullptr) ==
              CL_SUCCESS;
      next.clReleaseEvent(marker);
    }
    next.clReleaseCommandQueue(queue);
  }
  process_local<Answers>().set(device, gives);
  return gives;
}

}  // namespace

PropertyList copy_of(const cl_queue_properties* properties) {
  if (properties == nullptr) return {};
  std::size_t terminator = 0;
  while (properties[terminator] != 0) terminator += 2;
  return {properties, properties + terminator + 1};
}

PropertyList with_profiling(const cl_queue_properties* properties) {
  PropertyList list = properties != nullptr ? copy_of(properties) : PropertyList{0};
  for (std::size_t i = 0; list[i] != 0; i += 2) {
    if (list[i] != CL_QUEUE_PROPERTIES) continue;
    if ((list[i + 1] & (kProfiling | CL_QUEUE_ON_DEVICE)) != 0) return {};
    list[i + 1] |= kProfiling;
    return list;
  }
  list.insert(list.end() - 1, {CL_QUEUE_PROPERTIES, kProfiling});
  return list;
}

void set_disguise(cl_command_queue queue, Disguise disguise) {
  const std::lock_guard lock(mutex);
  if (disguises == nullptr) {
    if (!disguise.hides_profiling) return;
    disguises = new std::unordered_map<cl_command_queue, Disguise>;
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  }
  disguises.load()->erase(queue);
  if (disguise.hides_profiling || disguise.original_list) disguises.load()->emplace(queue, std::move(disguise));
}

Disguise disguise_of(cl_command_queue queue) {
  Disguise copy;
  with_disguise(queue, [&](const Disguise& disguise) { copy = disguise; });
  return copy;
}

cl_command_queue_properties as_program_sees(cl_command_queue queue, cl_command_queue_properties properties) {
  return hides_profiling(queue) ? properties & ~kProfiling : properties;
}

cl_int disguised_queue_info(const Dispatch& next, cl_command_queue queue, cl_command_queue_info name, std::size_t size,
                            void* value, std::size_t* size_out) {
  std::optional<PropertyList> list;
  if (name == CL_QUEUE_PROPERTIES_ARRAY) guarded([&] { list = disguise_of(queue).original_list; });
  if (std::size_t ours = 0; list && next.clGetCommandQueueInfo(queue, name, 0, nullptr, &ours) == CL_SUCCESS) {
    // Not every driver gives back the list as it was passed, so a twin made from the program's list gives the answer.
    if (cl_command_queue twin = next.clCreateCommandQueueWithProperties(
            query<cl_context>(next.clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT),
            query<cl_device_id>(next.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE),
            list->empty() ? nullptr : list->data(), nullptr)) {
      const cl_int status = next.clGetCommandQueueInfo(twin, name, size, value, size_out);
      next.clReleaseCommandQueue(twin);
      return status;
    }
  }
  const cl_int status = next.clGetCommandQueueInfo(queue, name, size, value, size_out);
  if (status == CL_SUCCESS && name == CL_QUEUE_PROPERTIES && value != nullptr) {
    cl_command_queue_properties properties = 0;
    std::memcpy(&properties, value, sizeof properties);
    properties = as_program_sees(queue, properties);
    std::memcpy(value, &properties, sizeof properties);
  }
  return status;
}

cl_int disguised_profiling_info(const Dispatch& next, cl_event event, cl_profiling_info name, std::size_t size,
                                void* value, std::size_t* size_out) {
  bool refuse = false;
  if (event != nullptr && disguises != nullptr) {
    auto* queue = query<cl_command_queue>(next.clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE);
    cl_device_id device = nullptr;
    with_disguise(queue,
                  [&](const Disguise& disguise) { device = disguise.hides_profiling ? disguise.device : nullptr; });
    guarded([&] { refuse = device != nullptr && !gives_stamps_unasked(next, device, event); });
  }
  return refuse ? CL_PROFILING_INFO_NOT_AVAILABLE : next.clGetEventProfilingInfo(event, name, size, value, size_out);
}

}  // namespace kernlap::capture
