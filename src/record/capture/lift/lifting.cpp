#include "record/capture/lift/lifting.hpp"

#include <fnmatch.h>

#include <set>

#include "base/query.hpp"
#include "base/unobtrusive.hpp"
#include "record/capture/events.hpp"
#include "record/capture/handle_map.hpp"
#include "record/capture/lift/capture.hpp"
#include "record/capture/programs.hpp"
#include "record/capture/queues.hpp"
#include "record/capture/settings.hpp"
#include "trace/environment.hpp"

namespace kernlap::capture::lift {
namespace {

/// The lines of kCaptureVariable.
const std::vector<std::string>* choices = nullptr;

struct Launches {
  std::mutex mutex;
  std::map<std::string, std::uint64_t> counts;
  std::set<std::pair<std::string, std::uint64_t>> seen;  ///< Names, each with the hash of a program and its options.
  HandleMap<cl_event> behind_stand_ins;

  /// Counts a launch, and gives its number if it is chosen, or else 0.
  std::uint64_t choose(const std::string& name, std::uint64_t program) {
    const std::lock_guard lock(mutex);
    const std::uint64_t number = ++counts[name];
    const std::string launch = name + ':' + std::to_string(number);
    const auto asks_for_it = [&](const std::string& choice) {
      return choice == "all" ? seen.emplace(name, program).second : fnmatch(choice.c_str(), launch.c_str(), 0) == 0;
    };
    return std::ranges::count_if(*choices, asks_for_it) > 0 ? number : 0;
  }

  void take_back(const std::string& name, std::uint64_t program) {
    const std::lock_guard lock(mutex);
    --counts[name];
    seen.erase({name, program});
  }
};

bool has_work(const Request& request) {
  return request.axes >= 1 && request.axes <= 3 && request.global_size != nullptr &&
         std::count(request.global_size, request.global_size + request.axes, 0) == 0;
}

/// A marker behind `last_read`. It and the launch's event are kept for good, so that neither address is used again.
cl_event make_stand_in(const Dispatch& next, cl_event launch, cl_event last_read) {
  auto* queue = query<cl_command_queue>(next.clGetEventInfo, launch, CL_EVENT_COMMAND_QUEUE);
  cl_event marker = nullptr;
  if (next.clEnqueueMarkerWithWaitList(queue, 1, &last_read, &marker) != CL_SUCCESS) return launch;
  next.clRetainEvent(marker);
  const EventFacts facts = facts_of(launch);
  remember_event(marker, {.id = facts.id, .queue = facts.queue, .held = true});
  process_local<Launches>().behind_stand_ins.set(marker, launch);
  return marker;
}

}  // namespace

void start_lifting() {
  const char* text = setting(trace::kCaptureVariable);
  if (text == nullptr || *text == '\0') return;
  auto* lines = new std::vector<std::string>;
  for (const char* end = nullptr; (end = std::strchr(text, '\n')) != nullptr; text = end + 1)
    lines->emplace_back(text, end);
  choices = lines;
  is_wanted = true;
}

Lifting::Lifting(const Dispatch& next, const Request& request) {
  const Nanoseconds begin = host_now();
  if (!is_in_window(begin) || !has_work(request)) return;
  const Unobtrusive unobtrusive;
  guarded([&] {
    if (known_kernel(request.kernel).id == 0 || queue_id(request.queue) == 0) return;
    name_ = query_text(next.clGetKernelInfo, request.kernel, CL_KERNEL_FUNCTION_NAME);
    program_ = compiled_hash_of(query<cl_program>(next.clGetKernelInfo, request.kernel, CL_KERNEL_PROGRAM));
    const std::uint64_t number = process_local<Launches>().choose(name_, program_);
    if (number == 0) return;
    waits_.reserve(request.waits.size() + 1);
    waits_.assign(request.waits.begin(), request.waits.end());
    capture_ = std::make_shared<Capture>(next, request, name_, number);
    if (cl_event unfinished = capture_->read_before(request)) waits_.push_back(unfinished);
    emit(begin, trace::Capture{static_cast<trace::Unsigned>(host_now() - begin)});
  });
}

void Lifting::finish(cl_event event, cl_event* program_event) {
  const Nanoseconds begin = host_now();
  const Unobtrusive unobtrusive;
  const Dispatch& next = capture_->next();
  cl_event given = event;
  trace::Id command = 0;
  guarded([&] {
    if (event == nullptr) {
      process_local<Launches>().take_back(name_, program_);
      capture_->abandon("");
    } else {
      command = facts_of(event).id;
      cl_event unfinished = capture_->read_after(event);
      if (unfinished != nullptr && program_event != nullptr) given = make_stand_in(next, event, unfinished);
      if (program_event == nullptr) note_released(event);
    }
    conclude_when_read(capture_);
  });
  if (event != nullptr && program_event != nullptr) *program_event = given;
  if (event != nullptr && program_event == nullptr) next.clReleaseEvent(event);
  emit(begin, trace::Capture{static_cast<trace::Unsigned>(host_now() - begin), command, capture_->file_name()});
}

cl_event event_behind(cl_event event) {
  cl_event launch = nullptr;
  guarded([&] { launch = process_local<Launches>().behind_stand_ins.get(event); });
  return launch != nullptr ? launch : event;
}

}  // namespace kernlap::capture::lift
