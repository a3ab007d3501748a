#include "record/capture/disguise.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <span>
#include <unordered_map>

#include "base/query.hpp"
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

/// Not every driver gives back a property list as it was passed. And some give stamps for a queue without profiling,
/// even before its command has run: a marker tells, without a flush or a wait.
Disguise learn_from_twin(const Dispatch& next, cl_command_queue twin) {
  Disguise disguise{.hides_profiling = true};
  if (twin == nullptr) return disguise;
  if (std::size_t size = 0;
      next.clGetCommandQueueInfo(twin, CL_QUEUE_PROPERTIES_ARRAY, 0, nullptr, &size) == CL_SUCCESS) {
    PropertyList& list = disguise.reported_list.emplace(size / sizeof(cl_queue_properties));
    if (size > 0) next.clGetCommandQueueInfo(twin, CL_QUEUE_PROPERTIES_ARRAY, size, list.data(), nullptr);
  }
  cl_event marker = nullptr;
  const bool has_marker = next.clEnqueueMarkerWithWaitList(twin, 0, nullptr, &marker) == CL_SUCCESS;
  cl_ulong stamp = 0;
  disguise.gives_stamps = has_marker && next.clGetEventProfilingInfo(marker, CL_PROFILING_COMMAND_QUEUED, sizeof stamp,
                                                                     &stamp, nullptr) == CL_SUCCESS;
  next.clReleaseCommandQueue(twin);
  if (!has_marker) return disguise;
  // Until it has run, the marker is a reference to the context. A wait could last as long as another queue's kernel.
  constexpr Nanoseconds kPatience = 2'000'000;
  const Nanoseconds limit = host_now() + kPatience;
  while (query<cl_int>(next.clGetEventInfo, marker, CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_COMPLETE &&
         host_now() < limit)
    sched_yield();
  next.clReleaseEvent(marker);
  return disguise;
}

}  // namespace

Disguise make_disguise(const Dispatch& next, const QueueRequest& request,
                       const std::function<cl_command_queue()>& make_twin) {
  struct Learnt {
    std::mutex mutex;
    std::map<QueueRequest, Disguise> disguises;
  };
  auto& learnt = process_local<Learnt>();
  {
    const std::lock_guard lock(learnt.mutex);
    if (const auto known = learnt.disguises.find(request); known != learnt.disguises.end()) return known->second;
  }
  Disguise disguise = learn_from_twin(next, make_twin());
  const std::lock_guard lock(learnt.mutex);
  return learnt.disguises[request] = std::move(disguise);
}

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
    if ((list[i + 1] & (kProfiling | CL_QUEUE_ON_DEVICE | kRecordableQcom)) != 0) return {};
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
  if (disguise.hides_profiling || disguise.reported_list) disguises.load()->emplace(queue, std::move(disguise));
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
  if (name == CL_QUEUE_PROPERTIES_ARRAY) guarded([&] { list = disguise_of(queue).reported_list; });
  if (std::size_t ours = 0; list && next.clGetCommandQueueInfo(queue, name, 0, nullptr, &ours) == CL_SUCCESS) {
    const std::span bytes = std::as_bytes(std::span(*list));
    if (value != nullptr && size < bytes.size()) return CL_INVALID_VALUE;
    if (value != nullptr) std::ranges::copy(bytes, static_cast<std::byte*>(value));
    if (size_out != nullptr) *size_out = bytes.size();
    return CL_SUCCESS;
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
    with_disguise(queue,
                  [&](const Disguise& disguise) { refuse = disguise.hides_profiling && !disguise.gives_stamps; });
  }
  return refuse ? CL_PROFILING_INFO_NOT_AVAILABLE : next.clGetEventProfilingInfo(event, name, size, value, size_out);
}

}  // namespace kernlap::capture
