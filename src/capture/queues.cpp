#include "capture/queues.hpp"

#include "base/query.hpp"
#include "capture/disguise.hpp"
#include "capture/handle_map.hpp"

namespace kernlap::capture {
namespace {

struct DeviceFacts {
  trace::Id id = 0;
  bool has_complete_stamp = false;
  bool callable_at_exit = false;
};

struct Queues {
  // A released queue lives on while it has events, so its entry stays until the driver reuses the address.
  HandleMap<std::shared_ptr<Watch>> watches;
  std::atomic<trace::Id> last_id{0};

  std::mutex device_mutex;
  std::unordered_map<cl_device_id, DeviceFacts> devices;
};

DeviceFacts describe_device(const Dispatch& next, cl_device_id device) {
  auto& queues = process_local<Queues>();
  {
    const std::lock_guard lock(queues.device_mutex);
    if (const auto known = queues.devices.find(device); known != queues.devices.end()) return known->second;
  }
  const auto text = [&](cl_device_info name) { return query_text(next.clGetDeviceInfo, device, name); };
  const std::string name = text(CL_DEVICE_NAME);
  const std::string driver_version = text(CL_DRIVER_VERSION);
  const std::string platform =
      query_text(next.clGetPlatformInfo, query<cl_platform_id>(next.clGetDeviceInfo, device, CL_DEVICE_PLATFORM),
                 CL_PLATFORM_NAME);
  trace::Device record{
      .type = query<cl_device_type>(next.clGetDeviceInfo, device, CL_DEVICE_TYPE),
      .compute_units = query<cl_uint>(next.clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS),
      .timer_resolution = query<std::size_t>(next.clGetDeviceInfo, device, CL_DEVICE_PROFILING_TIMER_RESOLUTION),
      .name = name,
      .platform = platform,
      .driver_version = driver_version};
  DeviceFacts facts{.has_complete_stamp = !text(CL_DEVICE_VERSION).starts_with("OpenCL 1."),
                    // Oclgrind aborts on any call from an exit handler.
                    .callable_at_exit = platform != "Oclgrind"};

  const std::lock_guard lock(queues.device_mutex);
  record.id = facts.id = queues.devices.size() + 1;
  const auto [entry, is_new] = queues.devices.emplace(device, facts);
  if (is_new) emit(host_now(), record);
  return entry->second;
}

}  // namespace

std::shared_ptr<Watch> describe_queue(const Dispatch& next, cl_command_queue queue) {
  auto& queues = process_local<Queues>();
  const DeviceFacts device =
      describe_device(next, query<cl_device_id>(next.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE));
  const auto properties = query<cl_command_queue_properties>(next.clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
  const trace::Id id = ++queues.last_id;
  emit(host_now(), trace::Queue{id, device.id, as_program_sees(queue, properties)});
  auto watch =
      std::make_shared<Watch>(next, id,
                              Watch::Traits{.device = device.id,
                                            .out_of_order = (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0,
                                            .profiled = (properties & CL_QUEUE_PROFILING_ENABLE) != 0,
                                            .has_complete_stamp = device.has_complete_stamp,
                                            .callable_at_exit = device.callable_at_exit});
  queues.watches.set(queue, watch);
  return watch;
}

std::shared_ptr<Watch> watch_of(const Dispatch& next, cl_command_queue queue) {
  std::shared_ptr<Watch> watch = process_local<Queues>().watches.get(queue);
  return watch != nullptr ? watch : describe_queue(next, queue);
}

trace::Id queue_id(cl_command_queue queue) {
  trace::Id id = 0;
  process_local<Queues>().watches.update(queue, [&](const auto& watch) { id = watch->queue(); });
  return id;
}

}  // namespace kernlap::capture
