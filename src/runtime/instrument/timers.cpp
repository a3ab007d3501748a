// The kernel timer and the scheduler timer.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "base/interval_union.hpp"
#include "runtime/instrument/recording.hpp"
#include "trace/environment.hpp"

namespace kernlap {
namespace {

using timeline::Index;
using timeline::kNone;

Measurement time_of(std::string name, std::optional<Nanoseconds> time) {
  return {std::move(name), time ? std::optional(static_cast<double>(*time)) : std::nullopt, "ns"};
}

/// Adds "#n" to names. Those that lead to the same node of a profile count together, so that each gets its own.
class Numbering {
 public:
  std::string next(const std::string& name) {
    return fmt::format("{} #{}", name, counts_[fmt::format("{}", fmt::join(levels_of(name), "/"))]++);
  }

 private:
  std::map<std::string, std::size_t> counts_;
};

/// The facts of the scopes of `work`, which is commands or tasks, and of the scopes around those.
Header facts_of_scopes(const timeline::Process& process, const auto& work) {
  Header header;
  std::vector<bool> seen(process.labels.size());
  for (const auto& one : work) {
    for (Index scope = one.scope; scope != kNone && !seen[scope]; scope = process.labels[scope].parent) {
      seen[scope] = true;
      if (!process.labels[scope].facts.empty()) header.emplace(process.path_of(scope), process.labels[scope].facts);
    }
  }
  return header;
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
    Numbering numbering;
    for (const timeline::Command& command : process().commands) {
      const std::string name = numbering.next(path_of(command) + sizes_of(command));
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

  std::string why_no_kernel() const {
    if (recording().left_work_waiting()) {
      return "when the timer stopped, commands or runs were still waiting for a dependency, such as a host task. Wait "
             "for their events before stopping it";
    }
    if (recording().saw_work_dropped())
      return "commands or runs were refused, or skipped after a failure. Their events give the cause";
    // A program whose kernels we know of calls OpenCL through us, and under `kernlap run` every program does.
    if (!process().kernels.empty() || secure_getenv(trace::kFolderVariable) != nullptr)
      return "none was enqueued between start and stop";
    return "no kernel object exists either. If a library opens OpenCL with dlopen, start the program with `kernlap "
           "run`";
  }

  Header describe() const override {
    Header header = facts_of_scopes(process(), process().commands);
    for (const timeline::Command& command : process().commands) {
      if (!command.timed()) header[path_of(command)]["unavailable because"] = timeline::reason_for(command.timing);
    }
    if (process().commands.empty()) header[name()]["saw no kernel"] = why_no_kernel();
    return header;
  }

  TimerMode mode_;
};

/// Not additive, because tasks nest and overlap. A layer's total is the time in which any of its tasks ran.
class SchedulerTimer final : public RecordingInstrument {
 public:
  SchedulerTimer(std::string_view name, TimerMode mode)
      : RecordingInstrument(name, Recording::Subject::tasks), mode_(mode) {}

  std::vector<Measurement> totals() const override {
    std::map<std::string, std::vector<std::pair<Nanoseconds, Nanoseconds>>> spans_under;
    for (const timeline::Task& task : timed_tasks()) {
      const std::string name = path_of(task);
      std::string path;
      for (const std::string_view level : levels_of(name)) {
        spans_under[path].emplace_back(task.begin, task.end);
        path.append(path.empty() ? "" : "/").append(level);
      }
    }
    std::vector<Measurement> result;
    result.reserve(spans_under.size());
    for (auto& [path, spans] : spans_under) result.push_back(time_of(path, union_length(spans)));
    return result;
  }

 private:
  /// In the order of starting.
  std::vector<timeline::Task> timed_tasks() const {
    std::vector<timeline::Task> tasks;
    // Not annotations', which would make the result depend on whether the program is under `kernlap run`.
    std::ranges::copy_if(process().tasks, std::back_inserter(tasks), [](const timeline::Task& task) {
      return !task.is_piece && task.id < trace::Task::kFirstAnnotated;
    });
    std::ranges::sort(tasks, {}, &timeline::Task::id);
    return tasks;
  }

  /// Its last level is the task's own name, and is never empty.
  std::string path_of(const timeline::Task& task) const {
    std::string_view name = process().labels[task.name].name;
    name = name.substr(0, name.find_last_not_of('/') + 1);
    return process().path_of(task.scope, name.empty() ? "(unnamed)" : name);
  }

  std::vector<Measurement> measure() const override {
    std::vector<Measurement> result;
    Numbering numbering;
    for (const timeline::Task& task : timed_tasks()) {
      const std::string name = numbering.next(path_of(task));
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
    Header header = facts_of_scopes(process(), process().tasks);
    if (timed_tasks().empty())
      header[name()]["saw no task"] = "none began and ended between start and stop on an attached scheduler";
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
