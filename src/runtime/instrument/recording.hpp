#pragma once

#include <atomic>
#include <mutex>
#include <unordered_set>

#include "analyse/timeline/timeline.hpp"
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

  /// One process. The first call waits for the kernels that were launched.
  const timeline::Timeline& result();

 private:
  static void receive(const std::byte* record, std::size_t size, void* self) noexcept;
  void take(std::span<const std::byte> record);
  bool is_waiting();

  const Subject subject_;
  const Nanoseconds begin_ = host_now();
  std::atomic<bool> lost_record_{false};
  std::mutex mutex_;
  bool open_ = true;
  std::vector<std::vector<std::byte>> records_;
  std::unordered_set<trace::Id> unfinished_;
  timeline::Timeline result_;
};

/// An instrument that is a query over a recording.
class RecordingInstrument : public BuiltInInstrument {
 protected:
  RecordingInstrument(std::string_view name, Recording::Subject subject) : BuiltInInstrument(name), subject_(subject) {}

  const timeline::Timeline& recorded() const { return recording_->result(); }
  const timeline::Process& process() const { return recorded().processes.front(); }

 private:
  void on_start() override { recording_ = std::make_unique<Recording>(subject_); }
  void on_stop() override { recording_->stop(); }

  Recording::Subject subject_;
  std::unique_ptr<Recording> recording_;
};

}  // namespace kernlap
