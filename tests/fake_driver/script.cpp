#include "script.hpp"

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <map>
#include <sstream>

namespace kernlap::fake {
namespace {

void apply(Script& script, const std::string& settings) {
  const std::map<std::string, std::string> drivers{
      {"nvidia",
       "clock=realtime,zero_barrier_stamps=1,stamps_when_unfinished=1,callback_delay=4000000,failed_callback=complete,"
       "user_event_resets=1,failure_spreads=1,out_of_order=serial,forgets_other_lists=1"},
      {"pocl",
       "clock=host,failed_callback=never,failure_spreads=1,stuck_behind_failure=1,aborts_for_released_dependents=1"},
      {"rusticl",
       "stamps=constant,stamps_when_unfinished=1,stamps_unasked=1,needs_flush=1,failed_callback=never,"
       "out_of_order=refused,queues_overlap=0,finish_after_flush_returns_early=1"},
      {"oclgrind",
       "name=Oclgrind,clock=realtime,stamps_when_unfinished=1,stamps_unasked=1,needs_flush=1,callback_when_finished=0,"
       "out_of_order=serial,queues_overlap=0,aborts_at_exit=1"}};
  std::istringstream list(settings);
  for (std::string setting; std::getline(list, setting, ',');) {
    if (drivers.contains(setting)) {
      apply(script, drivers.at(setting));
      continue;
    }
    const std::size_t equals = setting.find('=');
    std::istringstream value(setting.substr(equals + 1));
    bool known = false;
    const auto read = [&](std::string_view key, auto& field) {
      known |= setting.substr(0, equals) == key && value >> field;
    };
#define KERNLAP_READ(field) read(#field, script.field)
    KERNLAP_READ(name), KERNLAP_READ(devices), KERNLAP_READ(clock), KERNLAP_READ(rate), KERNLAP_READ(step_at);
    KERNLAP_READ(step), KERNLAP_READ(complete_lag), KERNLAP_READ(stamps), KERNLAP_READ(zero_barrier_stamps);
    KERNLAP_READ(queued_at_flush), KERNLAP_READ(stamps_when_unfinished), KERNLAP_READ(stamps_unasked);
    KERNLAP_READ(device_timer), KERNLAP_READ(callback_delay), KERNLAP_READ(callback_when_finished);
    KERNLAP_READ(failed_callback), KERNLAP_READ(needs_flush), KERNLAP_READ(finish_after_flush_returns_early);
    KERNLAP_READ(user_event_resets), KERNLAP_READ(failure_spreads), KERNLAP_READ(stuck_behind_failure);
    KERNLAP_READ(aborts_for_released_dependents), KERNLAP_READ(out_of_order), KERNLAP_READ(queues_overlap);
    KERNLAP_READ(refuses_profiling), KERNLAP_READ(aborts_at_exit), KERNLAP_READ(forgets_other_lists);
    KERNLAP_READ(refuses_events), KERNLAP_READ(tick);
#undef KERNLAP_READ
    if (known) continue;
    std::cerr << "KERNLAP_FAKE: bad setting '" << setting << "'\n";
    std::abort();
  }
}

}  // namespace

const Script& script() {
  static const Script* const kScript = [] {
    auto* result = new Script;
    if (const char* settings = secure_getenv("KERNLAP_FAKE")) apply(*result, settings);
    return result;
  }();
  return *kScript;
}

std::uint64_t device_time(Nanoseconds host_time, long command) {
  const Script& settings = script();
  static const Nanoseconds kHostOrigin = host_now();
  static const Nanoseconds kDeviceOrigin = [&] {
    if (settings.clock == "host") return kHostOrigin;
    return settings.clock == "realtime" ? read_clock(CLOCK_REALTIME) : Nanoseconds{7'000'000'000'000'000};
  }();
  const Nanoseconds step = settings.step_at != 0 && command >= settings.step_at ? settings.step : 0;
  const Nanoseconds time =
      kDeviceOrigin + step + std::llround(settings.rate * static_cast<double>(host_time - kHostOrigin));
  return time - time % settings.tick;
}

}  // namespace kernlap::fake
