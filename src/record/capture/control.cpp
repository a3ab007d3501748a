#include "record/capture/control.hpp"

#include <sys/mman.h>

#include <mutex>

#include "base/descriptor.hpp"
#include "base/unobtrusive.hpp"
#include "record/capture/recorder.hpp"
#include "record/capture/settings.hpp"
#include "trace/environment.hpp"

namespace kernlap::capture {
namespace {

/// A child of fork() goes on with its parent's.
struct Plan {
  bool has_trace = false;
  Nanoseconds earliest = 0;
  Nanoseconds duration = 0;  ///< 0 for no end.
  Nanoseconds deadline = 0;  ///< 0 until the first start.
};
constinit Plan plan;

struct PlanLock : std::mutex {};

void set_trace_demand(bool wanted) {
  const std::atomic_ref demand(kernlap_capture_demand);
  wanted ? demand.fetch_or(kTraceDemand) : demand.fetch_and(~kTraceDemand);
}

void open_window(Nanoseconds time) {
  const Nanoseconds since = std::max(time, plan.earliest);
  if (plan.deadline == 0) plan.deadline = plan.duration != 0 ? since + plan.duration : kEndOfTime;
  window_since = since;
  window_until = plan.deadline;
  set_trace_demand(true);
}

void map_requests(const trace::Destination& destination) {
  const Unobtrusive unobtrusive;
  const Descriptor file((destination.locate() + '/').append(trace::kControlName).c_str(), O_RDONLY | O_NOFOLLOW);
  struct stat status{};
  if (fstat(file.get(), &status) != 0 || status.st_size != sizeof(std::uint64_t)) return;
  void* mapping = mmap(nullptr, sizeof(std::uint64_t), PROT_READ, MAP_SHARED, file.get(), 0);
  if (mapping != MAP_FAILED) requests = static_cast<const std::atomic<std::uint64_t>*>(mapping);
}

}  // namespace

void obey_request(std::uint64_t request) noexcept {
  if (last_request.exchange(request) != request && request != 0) kernlap_capture_trace(request % 2 != 0);
}

void start_control(const trace::Destination& destination) {
  reads_submit = number_setting(trace::kNoSubmitVariable) == 0;
  sample_one_in = std::max<std::uint64_t>(number_setting(trace::kSampleVariable), 1);
  plan = {.has_trace = true,
          .earliest = static_cast<Nanoseconds>(number_setting(trace::kSinceVariable)),
          .duration = static_cast<Nanoseconds>(number_setting(trace::kDurationVariable))};
  if (number_setting(trace::kPausedVariable) == 0) open_window(0);
  map_requests(destination);
}

void rest_if_over(Nanoseconds now) {
  if (now < window_until) return;
  guarded([&] {
    const std::lock_guard lock(process_local<PlanLock>());
    if (now >= window_until) set_trace_demand(false);
  });
}

}  // namespace kernlap::capture

void kernlap_capture_trace(bool wanted) noexcept {
  using namespace kernlap;
  using namespace kernlap::capture;
  if (!plan.has_trace) return;
  guarded([&] {
    const std::lock_guard lock(process_local<PlanLock>());
    // A new file begins by stating the window, which must be the one before this change.
    if (this_thread.writer == nullptr) acquire_writer();
    const Nanoseconds now = host_now();
    const bool is_over = plan.deadline != 0 && now >= plan.deadline;
    if (is_over || wanted == (now < window_until)) return;
    if (wanted) {
      open_window(now);
    } else {
      window_until = now;
      set_trace_demand(false);
    }
    emit(now, trace::Window{window_since, window_until});
  });
}

bool kernlap_capture_is_tracing() noexcept { return kernlap::capture::is_in_window(kernlap::host_now()); }
