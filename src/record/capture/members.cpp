#include "record/capture/members.hpp"

#include "record/capture/handle_map.hpp"
#include "record/capture/labels.hpp"
#include "record/capture/programs.hpp"
#include "record/capture/queue_lifetimes.hpp"

namespace kernlap::capture {
namespace {

struct KeptLaunch {
  cl_kernel handle;
  trace::Id kernel;
  trace::Id scope;
  std::vector<trace::Unsigned> global_size;
  std::vector<trace::Unsigned> local_size;
};

struct Sequence {
  std::vector<cl_command_queue> queues;
  std::vector<KeptLaunch> launches;
};

struct Sequences : HandleMap<Sequence> {};

}  // namespace

void note_sequence(const void* sequence, std::span<const cl_command_queue> queues, const void* original) {
  Sequence made = process_local<Sequences>().get(original);
  made.queues.assign(queues.begin(), queues.end());
  for (cl_command_queue queue : made.queues) note_retained(queue);
  for (const KeptLaunch& launch : made.launches) note_retained(launch.handle);
  process_local<Sequences>().set(sequence, std::move(made));
}

void retain_sequence(const void* sequence) { process_local<Sequences>().retain(sequence); }

bool release_sequence(const void* sequence) {
  const std::optional<Sequence> gone = process_local<Sequences>().release(sequence);
  if (!gone) return false;
  for (cl_command_queue queue : gone->queues) note_released(queue);
  for (const KeptLaunch& launch : gone->launches) note_released(launch.handle);
  return true;
}

cl_command_queue only_queue_of(const void* sequence) {
  cl_command_queue queue = nullptr;
  process_local<Sequences>().update(
      sequence, [&](const Sequence& own) { queue = own.queues.size() == 1 ? own.queues[0] : nullptr; });
  return queue;
}

void add_member(const Dispatch& next, const void* sequence, cl_kernel kernel, cl_uint dimensions, Sizes global,
                Sizes local) {
  const auto copy = [&](Sizes sizes) {
    return std::vector<trace::Unsigned>(sizes, sizes + (sizes != nullptr ? std::min(dimensions, 16U) : 0));
  };
  KeptLaunch launch{kernel, known_kernel(kernel).id, current_scope(), copy(global), copy(local)};
  if (launch.kernel == 0) launch.kernel = describe_kernel(next, kernel).id;
  note_retained(kernel);
  process_local<Sequences>().update(sequence, [&](Sequence& own) { own.launches.push_back(std::move(launch)); });
}

void forget_sizes(const void* sequence) {
  process_local<Sequences>().update(sequence, [](Sequence& own) {
    for (KeptLaunch& launch : own.launches) launch = {launch.handle, launch.kernel, launch.scope};
  });
}

void record_members(const Passage& call, const void* sequence, trace::Id command) {
  process_local<Sequences>().update(sequence, [&](const Sequence& own) {
    for (const KeptLaunch& launch : own.launches)
      emit(call.begin, trace::Member{command, launch.kernel, launch.scope, launch.global_size, launch.local_size});
  });
}

}  // namespace kernlap::capture
