#pragma once

#include <atomic>
#include <unordered_set>

#include "analyse/timeline/timeline.hpp"
#include "base/backlog.hpp"
#include "base/fork_safety.hpp"
#include "runtime/instrument/built_in.hpp"

namespace kernlap {

/// The recorder's records from one stretch of time, read by the same code that reads a trace file.
class Recording {
 public:
  enum class Subject : std::uint8_t { kernels, tasks, memory };

  /// Starts. Throws Error if the subject needs OpenCL calls and they do not come through kernlap.
  explicit Recording(Subject subject);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  void stop();

  /// One process. The first call waits for the kernels that were launched. Throws Error if that call is in the
  /// child of a fork, and the recording began in the parent.
  const timeline::Timeline& result();

  /// Whether the library still held back commands or runs at stop().
  bool left_work_waiting() const { return left_work_waiting_; }
  /// Whether it skipped any, or the driver refused any, before stop().
  bool saw_work_dropped() const { return saw_work_dropped_; }

 private:
  static void receive(const std::byte* record, std::size_t size, void* self) noexcept;
  void take(std::span<const std::byte> record);
  bool is_waiting();

  const Subject subject_;
  const Nanoseconds begin_ = host_now();
  std::atomic<bool> lost_record_{false};
  const unsigned generation_ = fork_safety::generation();
  const std::uint64_t dropped_before_ = backlog::dropped;
  bool left_work_waiting_ = false;
  bool saw_work_dropped_ = false;
  bool open_ = true;
  std::vector<std::vector<std::byte>> records_;
  std::unordered_set<trace::Id> unfinished_;
  timeline::Timeline result_;
};

/// An instrument that is a query over a recording.
class RecordingInstrument : public BuiltInInstrument {
 protected:
  RecordingInstrument(std::string_view name, Recording::Subject subject) : BuiltInInstrument(name), subject_(subject) {}

  const Recording& recording() const { return *recording_; }
  const timeline::Timeline& recorded() const { return recording_->result(); }
  const timeline::Process& process() const { return recorded().processes.front(); }

 private:
  void on_start() override { recording_ = std::make_unique<Recording>(subject_); }
  void on_stop() override { recording_->stop(); }

  Recording::Subject subject_;
  std::unique_ptr<Recording> recording_;
};

}  // namespace kernlap
