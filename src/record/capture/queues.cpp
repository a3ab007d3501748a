#include "record/capture/queues.hpp"

#include <map>

#include "base/kernel_needs.hpp"
#include "record/capture/disguise.hpp"
#include "record/capture/handle_map.hpp"

namespace kernlap::capture {
namespace {

struct DeviceFacts {
  trace::Id id = 0;
  bool has_complete_stamp = false;
  bool has_device_queues = false;
  bool callable_at_exit = false;
};

struct Queues {
  HandleMap<std::shared_ptr<Watch>> watches;
  std::atomic<trace::Id> last_id{0};

  std::mutex device_mutex;
  /// With the compute units, because a sub-device may get the address of one that was released.
  std::map<std::pair<cl_device_id, cl_uint>, DeviceFacts> devices;
  Definitions device_records;
  std::vector<std::shared_ptr<Watch>> outdated;  ///< Replaced while another thread might have been using them.
};

constinit std::atomic<std::uint64_t> watch_changes{0};

DeviceFacts describe_device(const Dispatch& next, cl_device_id device) {
  auto& queues = process_local<Queues>();
  const std::pair key(device, query<cl_uint>(next.clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS));
  {
    const std::lock_guard lock(queues.device_mutex);
    if (const auto known = queues.devices.find(key); known != queues.devices.end()) return known->second;
  }
  const auto text = [&](cl_device_info name) { return query_text(next.clGetDeviceInfo, device, name); };
  const std::string name = text(CL_DEVICE_NAME);
  const std::string driver_version = text(CL_DRIVER_VERSION);
  const std::string platform =
      query_text(next.clGetPlatformInfo, query<cl_platform_id>(next.clGetDeviceInfo, device, CL_DEVICE_PLATFORM),
                 CL_PLATFORM_NAME);
  trace::Device record{
      .type = query<cl_device_type>(next.clGetDeviceInfo, device, CL_DEVICE_TYPE),
      .compute_units = key.second,
      .timer_resolution = query<std::size_t>(next.clGetDeviceInfo, device, CL_DEVICE_PROFILING_TIMER_RESOLUTION),
      .name = name,
      .platform = platform,
      .driver_version = driver_version,
      .local_bytes = query<cl_ulong>(next.clGetDeviceInfo, device, CL_DEVICE_LOCAL_MEM_SIZE),
      .compute_capability = query_compute_capability(next.clGetDeviceInfo, device)};
  const bool is_version_2 = !text(CL_DEVICE_VERSION).starts_with("OpenCL 1.");
  DeviceFacts facts{.has_complete_stamp = is_version_2,
                    .has_device_queues = is_version_2 && query<cl_uint>(next.clGetDeviceInfo, device,
                                                                        CL_DEVICE_MAX_ON_DEVICE_QUEUES) > 0,
                    // Oclgrind aborts on any call from an exit handler.
                    .callable_at_exit = platform != "Oclgrind"};

  const std::lock_guard lock(queues.device_mutex);
  record.id = facts.id = queues.devices.size() + 1;
  const auto [entry, is_new] = queues.devices.emplace(key, facts);
  if (is_new) {
    emit(host_now(), record);
    queues.device_records.push_back(encoded(0, record));
  }
  return entry->second;
}

Watch& replace_watch(const Dispatch& next, cl_command_queue queue, bool may_be_in_use) {
  auto& queues = process_local<Queues>();
  const DeviceFacts device =
      describe_device(next, query<cl_device_id>(next.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE));
  const auto properties = query<cl_command_queue_properties>(next.clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
  trace::Queue record{++queues.last_id, device.id, as_program_sees(queue, properties)};
  emit(host_now(), record);
  auto watch =
      std::make_shared<Watch>(next, record,
                              QueueTraits{.out_of_order = (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0,
                                          .profiled = (properties & CL_QUEUE_PROFILING_ENABLE) != 0,
                                          .has_complete_stamp = device.has_complete_stamp,
                                          .has_device_queues = device.has_device_queues,
                                          .callable_at_exit = device.callable_at_exit});
  const std::lock_guard lock(queues.device_mutex);
  if (std::shared_ptr<Watch> old = queues.watches.get(queue)) {
    emit_last_definition(old->definition());
    may_be_in_use ? queues.outdated.push_back(std::move(old)) : emit_retirement(old->definition());
  }
  queues.watches.set(queue, watch);
  ++watch_changes;
  return *watch;
}

}  // namespace

void describe_new_queue(const Dispatch& next, cl_command_queue queue) { replace_watch(next, queue, false); }

Watch& describe_queue(const Dispatch& next, cl_command_queue queue) { return replace_watch(next, queue, true); }

Watch& watch_of(const Passage& call, cl_command_queue queue) {
  const std::uint64_t version = watch_changes + fork_generation;
  RecentQueue& recent = call.thread.recent_queue;
  if (recent.handle == queue && recent.version == version) return *recent.watch;
  Watch* watch = nullptr;
  process_local<Queues>().watches.update(queue, [&](const auto& known) { watch = known.get(); });
  if (watch == nullptr) return describe_queue(call.next, queue);
  recent = {queue, version, watch};
  return *watch;
}

void forget_queue(cl_command_queue queue) {
  auto& queues = process_local<Queues>();
  const std::lock_guard lock(queues.device_mutex);
  const auto watch = queues.watches.release(queue);
  ++watch_changes;
  if (!watch) return;
  emit_last_definition((*watch)->definition());
  emit_retirement((*watch)->definition());
}

void define_queues(Definitions& definitions) {
  auto& queues = process_local<Queues>();
  const std::lock_guard lock(queues.device_mutex);
  definitions.insert(definitions.end(), queues.device_records.begin(), queues.device_records.end());
  queues.watches.for_each([&](const auto& watch) { definitions.push_back(encoded(0, watch->definition())); });
}

trace::Id queue_id(cl_command_queue queue) {
  trace::Id id = 0;
  process_local<Queues>().watches.update(queue, [&](const auto& watch) { id = watch->queue(); });
  return id;
}

}  // namespace kernlap::capture
