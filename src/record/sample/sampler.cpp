#include "record/sample/sampler.hpp"

#include <fmt/format.h>

#include "base/quiet_thread.hpp"
#include "kernlap/error.hpp"

namespace kernlap::sample {

Sampler::Sampler(trace::Writer& writer, unwind::StackTable& table, const std::string& python_threads, Nanoseconds since,
                 Nanoseconds until)
    : writer_(writer), table_(table), since_(since), until_(until), list_(python_threads.c_str(), O_RDONLY) {
  try {
    events_.emplace();
  } catch (const Error& error) {
    problem_ = fmt::format(
        "Native code was not sampled, so findings cannot name the host's busy functions: {}. Sampling needs "
        "kernel.perf_event_paranoid to be 2 or less, and in a container, that system call to be allowed.",
        error.what());
  }
  thread_ = quiet_thread([this] { run(); });
}

std::string Sampler::stop() {
  is_stopping_ = true;
  if (thread_.joinable()) thread_.join();
  if (!events_ || events_->lost() <= samples_ / 20) return problem_;
  return fmt::format("{} of {} samples of the host were lost, because kernlap could not read them in time.",
                     events_->lost(), events_->lost() + samples_);
}

void Sampler::run() {
  // Waking takes a processor from the program, so without Python it is done only as often as the buffers need.
  constexpr Nanoseconds kPythonPeriod = 2 * CpuEvents::kPeriod;
  constexpr Nanoseconds kNativePeriod = 5 * CpuEvents::kPeriod;
  try {
    for (Nanoseconds last = host_now(); last < until_;) {
      const bool is_last = is_stopping_;
      if (events_) take_native_samples();
      if (is_last) return;
      std::this_thread::sleep_for(std::chrono::nanoseconds(python_threads_.empty() ? kNativePeriod : kPythonPeriod));
      const Nanoseconds now = host_now();
      if (now >= since_ && now < until_) take_python_samples(std::min(now - last, 2 * kPythonPeriod));
      last = now;
    }
    if (events_) take_native_samples();
  } catch (const std::exception& error) {  // Ending this process would end the program.
    problem_ = fmt::format("Sampling the host stopped early: {}.", error.what());
  }
}

void Sampler::take_native_samples() {
  unwind::NativeStack stack;
  for (const Event& event : events_->take()) {
    const auto handle = [&]<class What>(const What& what) {
      if constexpr (!std::is_same_v<What, Event::Sample>) {
        code_.add(event.pid, what);
      } else if (event.time >= since_ && event.time < until_) {
        stack.walk(what.registers, {unwind::Region::copy_of(what.registers.sp, what.stack)},
                   [&](unwind::Address pc) -> const auto& { return code_.find(event.pid, pc); });
        writer_.write(event.time,
                      trace::Sample{static_cast<trace::Unsigned>(event.pid), static_cast<trace::Unsigned>(what.tid),
                                    table_.id_of(stack, {}), CpuEvents::kPeriod});
        ++samples_;
      }
    };
    std::visit(handle, event.what);
  }
}

void Sampler::take_python_samples(Nanoseconds duration) {
  for (unwind::PythonThread listed; read(list_.get(), &listed, sizeof listed) == sizeof listed;)
    python_threads_.push_back(listed);
  unwind::PythonStack stack;
  std::erase_if(python_threads_, [&](const unwind::PythonThread& thread) {
    const unwind::Memory memory{.pid = thread.tid};  // Reading through a thread's id fails once it has ended.
    if (unwind::Address owner = 0; !memory.read(thread.owner_field, owner) || owner != thread.owner) return true;
    const Nanoseconds time = host_now();
    stack.walk(thread.interpreter, thread.state, memory);
    // The thread runs on meanwhile. If it returned from a frame that we were reading, the walk has lost its way.
    if (stack.frames.empty() || (!stack.is_whole && stack.frames.size() < unwind::kMostFrames)) return false;
    writer_.write(time, trace::Sample{static_cast<trace::Unsigned>(thread.pid),
                                      static_cast<trace::Unsigned>(thread.tid), table_.id_of({.is_whole = true}, stack),
                                      static_cast<trace::Unsigned>(duration), trace::Sample::kOfPython});
    return false;
  });
}

}  // namespace kernlap::sample
