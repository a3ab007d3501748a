#include "record/capture/queue_lifetimes.hpp"

#include <deque>
#include <mutex>
#include <unordered_map>

#include "record/capture/disguise.hpp"
#include "record/capture/queues.hpp"

namespace kernlap::capture {
namespace {

constexpr std::size_t kReleasedQueuesKept = 256;

struct Lifetime {
  std::size_t references = 0;  ///< The program's.
  std::size_t times_listed = 0;
};

struct Lifetimes {
  std::mutex mutex;
  std::unordered_map<cl_command_queue, Lifetime> queues;
  std::deque<cl_command_queue> released;  ///< An address is listed again if it was reused, or retained again.
};

}  // namespace

void note_created(cl_command_queue queue) {
  auto& lifetimes = process_local<Lifetimes>();
  const std::lock_guard lock(lifetimes.mutex);
  lifetimes.queues[queue].references = 1;
}

void note_retained(cl_command_queue queue) {
  auto& lifetimes = process_local<Lifetimes>();
  const std::lock_guard lock(lifetimes.mutex);
  if (const auto found = lifetimes.queues.find(queue); found != lifetimes.queues.end()) ++found->second.references;
}

bool note_released(cl_command_queue queue) {
  auto& [mutex, queues, released] = process_local<Lifetimes>();
  const std::lock_guard lock(mutex);
  const auto found = queues.find(queue);
  if (found == queues.end() || found->second.references == 0) return true;
  if (--found->second.references > 0) return false;
  released.push_back(queue);
  ++found->second.times_listed;
  if (released.size() <= kReleasedQueuesKept) return true;

  const auto oldest = queues.find(released.front());
  released.pop_front();
  if (--oldest->second.times_listed == 0 && oldest->second.references == 0) {
    forget_queue(oldest->first);
    set_disguise(oldest->first, {});
    queues.erase(oldest);
  }
  return true;
}

}  // namespace kernlap::capture
