// Qualcomm's recordable queues. While a recording is open, its queue's commands do not run and cannot have events.
#pragma once

#include "record/capture/handle_map.hpp"
#include "record/capture/members.hpp"

namespace kernlap::capture {

inline constinit std::atomic<int> open_recordings{0};
/// By their queues.
struct OpenRecordings : HandleMap<RecordingHandle*> {};

inline RecordingHandle* recording_on(cl_command_queue queue) {
  RecordingHandle* recording = nullptr;
  guarded([&] { recording = process_local<OpenRecordings>().get(queue); });
  return recording;
}

inline void close_recording(const RecordingHandle* recording, cl_command_queue queue) {
  if (recording_on(queue) == recording && process_local<OpenRecordings>().release(queue)) --open_recordings;
}

inline RecordingHandle* hook(Call<Function::clNewRecordingQCOM>& call, cl_command_queue queue, cl_int* error) {
  RecordingHandle* recording = call.forward(queue, error);
  if (recording == nullptr) return nullptr;
  guarded([&] {
    note_sequence(recording, {&queue, 1});
    if (recording_on(queue) == nullptr) ++open_recordings;
    process_local<OpenRecordings>().set(queue, recording);
  });
  return recording;
}

inline cl_int hook(Call<Function::clEndRecordingQCOM>& call, RecordingHandle* recording) {
  if (call.forward(recording) == CL_SUCCESS) guarded([&] { close_recording(recording, only_queue_of(recording)); });
  return call.status;
}

inline void note_retained(RecordingHandle* recording) { retain_sequence(recording); }

inline void note_released(RecordingHandle* recording) {
  cl_command_queue queue = only_queue_of(recording);
  if (release_sequence(recording)) close_recording(recording, queue);
}

/// In place of an enqueue's hook.
template <Function F, class... Arguments>
[[gnu::noinline]] auto add_to_recording(const Dispatch& next, RecordingHandle* recording, Pointer<F> real,
                                        Arguments... values) {
  const InsideHook inside;
  Call<F> call{{next, inside.thread, F}, real};
  const auto result = call.forward(values...);
  if constexpr (F == Function::clEnqueueNDRangeKernel) {
    const auto arguments = std::tie(values...);
    using std::get;
    if (result == CL_SUCCESS)
      guarded([&] {
        add_member(next, recording, get<1>(arguments), get<2>(arguments), get<4>(arguments), get<5>(arguments));
      });
  }
  return result;
}

/// Takes clEnqueueRecordingQCOM's arguments.
bool changes_sizes(auto... values) {
  const auto arguments = std::tie(values...);
  return std::get<6>(arguments) != 0 || std::get<8>(arguments) != 0;
}

}  // namespace kernlap::capture
