#include "runtime/instrument/recording.hpp"

#include <CL/cl.h>

#include <thread>
#include <utility>

#include "analyse/timeline/process_builder.hpp"
#include "record/capture/library_interface.hpp"

namespace kernlap {
namespace {

void require_opencl_calls() {
  if (kernlap_capture_sees_calls()) return;
  cl_uint platforms = 0;
  clGetPlatformIDs(0, nullptr, &platforms);
  if (kernlap_capture_sees_calls() || platforms == 0) return;
  throw Error(
      "kernlap cannot see this program's OpenCL calls, because the loader comes before it and has no layers. Link "
      "the program with -lkernlap ahead of -lOpenCL, or start it with `kernlap run`");
}

}  // namespace

void Recording::receive(const std::byte* record, std::size_t size, void* self) noexcept {
  auto& recording = *static_cast<Recording*>(self);
  try {
    recording.take({record, size});
  } catch (const std::exception&) {
    recording.lost_record_ = true;
  }
}

Recording::Recording(Subject subject) : subject_(subject) {
  if (subject != Subject::tasks) require_opencl_calls();
  kernlap_capture_listen(receive, this);
  ++std::atomic_ref(kernlap_capture_demand);
}

Recording::~Recording() {
  kernlap_capture_listen(nullptr, this);
  if (open_) --std::atomic_ref(kernlap_capture_demand);
}

void Recording::stop() {
  left_work_waiting_ = backlog::waiting > 0;
  saw_work_dropped_ = backlog::dropped != dropped_before_;
  if (subject_ != Subject::memory) kernlap_capture_facts(receive, this);  // Now, before a later run changes them.
  const std::lock_guard lock(fork_safety::mutex_for(this));
  if (std::exchange(open_, false)) --std::atomic_ref(kernlap_capture_demand);
}

void Recording::take(std::span<const std::byte> record) {
  trace::Decoder decoder(record);
  decoder.next();
  const std::lock_guard lock(fork_safety::mutex_for(this));
  bool wanted = false;
  switch (decoder.kind()) {
    case trace::Kind::command: {
      const auto command = decoder.read<trace::Command>();
      wanted = open_ && subject_ == Subject::kernels && (timeline::is_launch(command.work));
      if (wanted && (command.flags & trace::Command::kUnwatched) == 0) unfinished_.insert(command.id);
      break;
    }
    case trace::Kind::completion: wanted = unfinished_.erase(decoder.read<trace::Completion>().id) > 0; break;
    case trace::Kind::task: wanted = open_ && subject_ == Subject::tasks && decoder.time() >= begin_; break;
    case trace::Kind::allocation:
    case trace::Kind::release: wanted = open_ && subject_ == Subject::memory; break;
    default: wanted = true;  // A definition or a fact.
  }
  if (wanted) records_.emplace_back(record.begin(), record.end());
}

bool Recording::is_waiting() {
  const std::lock_guard lock(fork_safety::mutex_for(this));
  return !unfinished_.empty();
}

const timeline::Timeline& Recording::result() {
  using namespace std::chrono_literals;
  if (!result_.processes.empty()) return result_;
  // The child gets neither the ends of its parent's kernels nor the names in its parent's records.
  if (generation_ != fork_safety::generation())
    throw Error("the instrument was started before this process was forked. Start it again in the child");
  if (is_waiting()) kernlap_capture_collect();
  for (auto rest = 20us; is_waiting(); rest = std::min(2 * rest, 2000us)) {
    std::this_thread::sleep_for(rest);
    kernlap_capture_collect();
  }
  kernlap_capture_definitions(receive, this);  // While still listening, because another thread may retire one.
  kernlap_capture_listen(nullptr, this);

  if (lost_record_) throw Error("an instrument ran out of memory for its records. Measure a shorter stretch");
  timeline::ProcessBuilder builder;
  for (const auto& record : records_) {
    trace::Decoder decoder(record);
    builder.add_definitions(decoder);
  }
  builder.process().end = host_now();
  builder.close_definitions();
  for (const auto& record : std::exchange(records_, {})) {
    trace::Decoder decoder(record);
    builder.add_activity(decoder, false);
  }
  result_.processes.push_back(std::move(builder).finish());
  result_.processes.back().exited = true;  // Nothing of what was measured is still to come.
  return result_;
}

}  // namespace kernlap
