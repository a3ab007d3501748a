#include "engine/network/lane.hpp"

#include "base/status.hpp"
#include "kernlap/scope.hpp"
#include "runtime/sync/event_core.hpp"

namespace kernlap::network {

Lane::Lane(const Device& device, std::size_t count, bool timed)
    : size(count),
      is_timed(timed),
      fault_record(device.allocate(sizeof(FaultRecord), std::array{FaultRecord()}.data())) {
  while (queues_.size() < size) {
    cl_int status = CL_SUCCESS;
    const auto made = Handle<cl_command_queue>::adopt(
        clCreateCommandQueue(device.context(), device.get(), is_timed ? CL_QUEUE_PROFILING_ENABLE : 0, &status));
    check_status(status, "create a queue on " + device.info().name);
    queues_.push_back(Queue::retain(made.get()));
  }
}

Lane::~Lane() {
  for (const auto& [read, record] : reads_) read.on_done([kept = record](Event::State) {});
}

Queue::Events Lane::begin_run() {
  runs_ = runs_ % INT32_MAX + 1;
  // The last run may still be using the buffers on any queue. A queue gives a marker for an empty command.
  Queue::Events earlier;
  if (size > 1 && previous_run_.state() != Event::State::complete) {
    for (const Queue& own : queues_) earlier.push_back(own.enqueue("a marker", [](auto...) { return CL_SUCCESS; }));
  }
  return earlier;
}

std::vector<Event> Lane::checked(std::vector<Event> work, std::shared_ptr<const std::vector<Recipe::Fault>> faults) {
  while (!reads_.empty() && reads_.front().first.state() != Event::State::pending) reads_.pop_front();
  const auto record = std::make_shared<FaultRecord>();
  const Scope scope(faults->front().node);
  const Event read =
      queues_.front().read(fault_record, std::as_writable_bytes(std::span(record.get(), 1)), {work.back()});
  reads_.emplace_back(read, record);
  const auto check = [record, faults, run = run_number()] {
    if (record->run != run || record->code >= faults->size()) return std::string();
    std::string message = (*faults)[record->code].message;
    const std::size_t gap = message.rfind("{}");
    return gap != std::string::npos && gap > message.rfind('\'')
               ? message.replace(gap, 2, std::to_string(record->number))
               : message;
  };
  for (Event& event : work) event = detail::EventCore::make_checked(event, read, check);
  return work;
}

void Lane::end_run(Event done, bool may_have_failed) {
  previous_run_ = std::move(done);
  for (Queue& own : queues_) {
    clFlush(own.get());
    if (may_have_failed) own = Queue::retain(own.get());
  }
}

}  // namespace kernlap::network
