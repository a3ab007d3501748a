#include "record/capture/control.hpp"

#include <mutex>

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

}  // namespace

bool draw_sample(std::uint64_t& state) {
  // SplitMix64, seeded anew for each thread.
  if (state == 0) state = static_cast<std::uint64_t>(host_now()) ^ reinterpret_cast<std::uintptr_t>(&state);
  std::uint64_t bits = state += 0x9e37'79b9'7f4a'7c15;
  bits = (bits ^ bits >> 30) * 0xbf58'476d'1ce4'e5b9;
  bits = (bits ^ bits >> 27) * 0x94d0'49bb'1331'11eb;
  return (bits >> 32) * sample_one_in.load(std::memory_order_relaxed) >> 32 == 0;
}

void start_control() {
  sample_one_in = std::max<std::uint64_t>(number_setting(trace::kSampleVariable), 1);
  plan = {.has_trace = true,
          .earliest = static_cast<Nanoseconds>(number_setting(trace::kSinceVariable)),
          .duration = static_cast<Nanoseconds>(number_setting(trace::kDurationVariable))};
  if (number_setting(trace::kPausedVariable) == 0) open_window(0);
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
