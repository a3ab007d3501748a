#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/text.hpp"
#include "runtime/instrument/built_in.hpp"

namespace kernlap {
namespace {

struct Kind {
  const char* name;
  const char* unit;
  std::uint32_t type;
  std::uint64_t config;
  bool user_mode_only;  ///< Which needs no privilege. A context switch happens in the kernel, and would read 0.
};

constexpr std::array<Kind, 4> kKinds{
    {{"cycles", "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, true},
     {"instructions", "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, true},
     {"page faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, true},
     {"context switches", "switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, false}}};

/// One kind of event in all of the process's threads, and in those that they start.
class Counter {
 public:
  Counter(const Kind& kind, const std::vector<int>& threads) {
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = kind.type;
    attributes.config = kind.config;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.inherit = 1;
    attributes.exclude_kernel = attributes.exclude_hv = kind.user_mode_only;
    for (const int thread : threads) {
      const long descriptor = syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
      if (descriptor >= 0) {
        descriptors_.push_back(static_cast<int>(descriptor));
      } else if (errno != ESRCH) {  // A thread may have ended meanwhile.
        failure_ = "perf_event_open: " + describe_errno(errno);
      }
    }
  }
  Counter(const Counter&) = delete;
  Counter& operator=(const Counter&) = delete;
  ~Counter() {
    for (const int descriptor : descriptors_) close(descriptor);
  }

  /// Empty, with a failure, unless every thread was counted all the time.
  std::optional<double> read_total() {
    double total = 0;
    for (const int descriptor : descriptors_) {
      std::array<std::uint64_t, 3> count_enabled_running{};
      const bool was_read = read(descriptor, count_enabled_running.data(), sizeof count_enabled_running) > 0;
      if (!was_read || count_enabled_running[2] < count_enabled_running[1])
        failure_ = "the counter was shared with another user";
      total += static_cast<double>(count_enabled_running[0]);
    }
    return failure_.empty() ? std::optional(total) : std::nullopt;
  }

  const std::string& failure() const { return failure_; }

 private:
  std::vector<int> descriptors_;
  std::string failure_;
};

class CpuCounters final : public BuiltInInstrument {
 public:
  using BuiltInInstrument::BuiltInInstrument;

 private:
  void on_start() override {
    std::vector<int> threads;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task"))
      threads.push_back(std::stoi(entry.path().filename()));
    for (std::size_t i = 0; i < kKinds.size(); ++i) counters_[i].emplace(kKinds[i], threads);
    // Opening is slow, so counting begins here.
    for (std::size_t i = 0; i < kKinds.size(); ++i) values_[i] = counters_[i]->read_total();
  }

  void on_stop() override {
    for (std::size_t i = 0; i < kKinds.size(); ++i) {
      const std::optional<double> total = counters_[i]->read_total();
      values_[i] = total && values_[i] ? std::optional(*total - *values_[i]) : std::nullopt;
    }
    header_.clear();
    for (std::size_t i = 0; i < kKinds.size(); ++i) {
      if (!values_[i]) header_[kKinds[i].name]["unavailable because"] = counters_[i]->failure();
      counters_[i].reset();
    }
  }

  std::vector<Measurement> measure() const override {
    std::vector<Measurement> result;
    result.reserve(kKinds.size());
    for (std::size_t i = 0; i < kKinds.size(); ++i) result.push_back({kKinds[i].name, values_[i], kKinds[i].unit});
    return result;
  }

  Header describe() const override { return header_; }

  std::array<std::optional<Counter>, kKinds.size()> counters_;
  std::array<std::optional<double>, kKinds.size()> values_;
  Header header_;
};

}  // namespace

std::unique_ptr<Instrument> make_cpu_counters(std::string_view name) { return std::make_unique<CpuCounters>(name); }

}  // namespace kernlap
