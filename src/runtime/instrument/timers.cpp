// The kernel timer and the scheduler timer.
#include <fmt/format.h>

#include <algorithm>

#include "runtime/instrument/recording.hpp"

namespace kernlap {
namespace {

using timeline::Index;
using timeline::kNone;

Measurement time_of(std::string name, std::optional<Nanoseconds> time) {
  return {std::move(name), time ? std::optional(static_cast<double>(*time)) : std::nullopt, "ns"};
}

/// Adds the facts of a scope and of those around it.
void add_facts(Header& header, const timeline::Process& process, Index scope) {
  for (; scope != kNone; scope = process.labels[scope].parent) {
    if (!process.labels[scope].facts.empty()) header.emplace(process.path_of(scope), process.labels[scope].facts);
  }
}

class KernelTimer final : public RecordingInstrument {
 public:
  KernelTimer(std::string_view name, TimerMode mode)
      : RecordingInstrument(name, Recording::Subject::kernels), mode_(mode) {}

  bool is_additive() const override { return mode_ == TimerMode::durations; }

 private:
  std::string path_of(const timeline::Command& command) const {
    return process().path_of(command.scope, process().name_of(command));
  }

  std::string sizes_of(const timeline::Command& command) const {
    if (command.launch == kNone || process().launches[command.launch].global_size.empty()) return {};
    const timeline::Launch& launch = process().launches[command.launch];
    return fmt::format(" [{}; {}]", timeline::format_sizes(launch.global_size),
                       launch.local_size.empty() ? "auto" : timeline::format_sizes(launch.local_size));
  }

  std::vector<Measurement> measure() const override {
    std::vector<Measurement> result;
    std::map<std::string, std::size_t> launches_of;
    for (const timeline::Command& command : process().commands) {
      const std::string identity = path_of(command) + sizes_of(command);
      const std::string name = fmt::format("{} #{}", identity, launches_of[identity]++);
      const auto add = [&](std::string_view suffix, std::optional<Nanoseconds> time) {
        result.push_back(time_of(name + std::string(suffix), command.timed() ? time : std::nullopt));
      };
      if (mode_ == TimerMode::durations) {
        add("", command.duration);
      } else {
        add(" queued", command.queued);
        add(" submit", command.submitted);
        add(" start", command.start);
        add(" end", command.end);
      }
    }
    return result;
  }

  Header describe() const override {
    Header header;
    for (const timeline::Command& command : process().commands) {
      add_facts(header, process(), command.scope);
      if (!command.timed()) header[path_of(command)]["unavailable because"] = timeline::reason_for(command.timing);
    }
    if (process().commands.empty()) {
      header[name()]["saw no kernel"] = "a library that opens OpenCL with dlopen is seen only under `kernlap run`";
    }
    return header;
  }

  TimerMode mode_;
};

/// Not additive, because tasks nest and overlap.
class SchedulerTimer final : public RecordingInstrument {
 public:
  SchedulerTimer(std::string_view name, TimerMode mode)
      : RecordingInstrument(name, Recording::Subject::tasks), mode_(mode) {}

 private:
  std::vector<Measurement> measure() const override {
    std::vector<timeline::Task> tasks;
    // Not annotations', which would make the result depend on whether the program is under `kernlap run`.
    std::ranges::copy_if(process().tasks, std::back_inserter(tasks), [](const timeline::Task& task) {
      return !task.is_piece && task.id < trace::Task::kFirstAnnotated;
    });
    std::ranges::sort(tasks, {}, &timeline::Task::id);
    std::vector<Measurement> result;
    std::map<std::string, std::size_t> runs_of;
    for (const timeline::Task& task : tasks) {
      const std::string path = process().path_of(task.scope, process().labels[task.name].name);
      const std::string name = fmt::format("{} #{}", path, runs_of[path]++);
      if (mode_ == TimerMode::durations) {
        result.push_back(time_of(name, task.end - task.begin));
      } else {
        result.push_back(time_of(name + " start", task.begin));
        result.push_back(time_of(name + " end", task.end));
      }
    }
    return result;
  }

  Header describe() const override {
    Header header;
    for (const timeline::Task& task : process().tasks) add_facts(header, process(), task.scope);
    return header;
  }

  TimerMode mode_;
};

}  // namespace

std::unique_ptr<Instrument> make_kernel_timer(std::string_view name, TimerMode mode) {
  return std::make_unique<KernelTimer>(name, mode);
}

std::unique_ptr<Instrument> make_scheduler_timer(std::string_view name, TimerMode mode) {
  return std::make_unique<SchedulerTimer>(name, mode);
}

}  // namespace kernlap
