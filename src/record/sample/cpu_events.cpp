// The records' layouts are in perf_event_open(2).
#include "record/sample/cpu_events.hpp"

#include <asm/perf_regs.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "kernlap/error.hpp"

namespace kernlap::sample {
namespace {

/// Frames beyond this are unknown. A buffer of the usual limit, 512 kB, then holds 60 ms of samples.
constexpr std::uint32_t kStackBytes = 16384;
constexpr std::size_t kLargestRing = 512 << 10;
constexpr std::size_t kSmallestRing = 64 << 10;

#ifdef __aarch64__
constexpr std::uint64_t kRegisters = 0xfULL << PERF_REG_ARM64_X29;  // With the link register, sp and pc.
#else
constexpr std::uint64_t kRegisters = 0x7ULL << PERF_REG_X86_BP;  // With sp and ip.
#endif

int open_event(int cpu) {
  perf_event_attr wanted{};
  wanted.size = sizeof wanted;
  wanted.type = PERF_TYPE_SOFTWARE;
  wanted.config = PERF_COUNT_SW_CPU_CLOCK;
  wanted.sample_period = CpuEvents::kPeriod;
  wanted.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  wanted.sample_regs_user = kRegisters;
  wanted.sample_stack_user = kStackBytes;
  wanted.use_clockid = 1;
  wanted.clockid = CLOCK_MONOTONIC_RAW;
  // It never runs in this process, which does not exec. Each child inherits a copy.
  wanted.disabled = wanted.inherit = wanted.enable_on_exec = 1;
  wanted.exclude_kernel = wanted.exclude_hv = 1;
  wanted.mmap = wanted.comm = wanted.comm_exec = wanted.task = wanted.sample_id_all = 1;
  return static_cast<int>(syscall(SYS_perf_event_open, &wanted, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC));
}

struct Fields {
  std::span<const std::byte> rest;

  template <class Value = std::uint64_t>
  Value take() {
    Value value{};
    if (rest.size() >= sizeof value) std::memcpy(&value, rest.data(), sizeof value);
    rest = rest.subspan(std::min(rest.size(), sizeof value));
    return value;
  }
};

std::optional<Event> read_sample(Fields fields) {
  const auto pid = fields.take<pid_t>();
  Event::Sample sample{.tid = fields.take<pid_t>()};
  const auto time = fields.take<Nanoseconds>();
  if (fields.take() != PERF_SAMPLE_REGS_ABI_64) return std::nullopt;
  sample.registers.fp = fields.take();
#ifdef __aarch64__
  sample.registers.link = fields.take();
#endif
  sample.registers.sp = fields.take();
  sample.registers.pc = fields.take();
  const auto stack =
      fields.rest.subspan(sizeof(std::uint64_t), std::min<std::size_t>(Fields(fields).take(), kStackBytes));
  const auto filled =
      stack.first(std::min<std::size_t>(Fields{fields.rest.last(sizeof(std::uint64_t))}.take(), stack.size()));
  sample.stack.assign(filled.begin(), filled.end());
  return Event{time, pid, std::move(sample)};
}

std::optional<Event> read_event(const perf_event_header& header, Fields fields) {
  if (header.type == PERF_RECORD_SAMPLE) return read_sample(fields);
  const auto time = Fields{fields.rest.last(sizeof(Nanoseconds))}.take<Nanoseconds>();
  const auto pid = fields.take<pid_t>();
  const auto second_id = fields.take<pid_t>();
  if (header.type == PERF_RECORD_FORK && pid != second_id) return Event{time, pid, Event::Fork{second_id}};
  if (header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0)
    return Event{time, pid, Event::Exec()};
  if (header.type != PERF_RECORD_MMAP) return std::nullopt;
  const auto [begin, length, offset] = fields.take<std::array<std::uint64_t, 3>>();
  return Event{time, pid,
               Event::Mapping{begin, begin + length, offset, reinterpret_cast<const char*>(fields.rest.data())}};
}

}  // namespace

/// One processor's buffer. The mapping keeps its event open.
struct CpuEvents::Ring {
  perf_event_mmap_page* control;
  std::size_t mapped;
  std::uint64_t head = 0;

  Ring(void* start, std::size_t size) : control(static_cast<perf_event_mmap_page*>(start)), mapped(size) {}
  Ring(Ring&& other) noexcept : control(std::exchange(other.control, nullptr)), mapped(other.mapped) {}
  ~Ring() {
    if (control != nullptr) munmap(control, mapped);
  }

  void copy(std::uint64_t position, void* out, std::size_t size) const {
    const auto* data = reinterpret_cast<const std::byte*>(control) + control->data_offset;
    const std::size_t start = position % control->data_size;
    const std::size_t first = std::min<std::size_t>(size, control->data_size - start);
    std::memcpy(out, data + start, first);
    std::memcpy(static_cast<std::byte*>(out) + first, data, size - first);
  }
};

CpuEvents::CpuEvents() {
  for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); ++cpu) {
    const int event = open_event(cpu);
    if (event < 0 && errno == ENODEV) continue;  // It is offline.
    if (event < 0) throw Error("perf_event_open failed: " + describe_errno(errno));
    // All of a user's buffers share a limit on locked memory.
    void* start = MAP_FAILED;
    for (std::size_t size = kLargestRing; start == MAP_FAILED && size >= kSmallestRing; size /= 2) {
      start = mmap(nullptr, size + getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
      if (start != MAP_FAILED) rings_.emplace_back(start, size + getpagesize());
    }
    const int error = errno;
    close(event);
    if (start == MAP_FAILED) throw Error("a perf event's buffer cannot be mapped: " + describe_errno(error));
  }
}

CpuEvents::~CpuEvents() = default;

std::vector<Event> CpuEvents::take() {
  // All at once, or one processor's sample could come before another's mapping of its code.
  for (Ring& ring : rings_) ring.head = std::atomic_ref(ring.control->data_head).load(std::memory_order_acquire);
  std::vector<Event> events;
  std::vector<std::byte> body;
  for (const Ring& ring : rings_) {
    perf_event_header header{};
    for (std::uint64_t tail = ring.control->data_tail; tail < ring.head; tail += header.size) {
      ring.copy(tail, &header, sizeof header);
      body.resize(header.size - sizeof header);
      ring.copy(tail + sizeof header, body.data(), body.size());
      if (header.type == PERF_RECORD_LOST) lost_ += Fields{body}.take<std::array<std::uint64_t, 2>>()[1];
      if (std::optional<Event> event = read_event(header, {body})) events.push_back(std::move(*event));
    }
    std::atomic_ref(ring.control->data_tail).store(ring.head, std::memory_order_release);
  }
  std::ranges::stable_sort(events, {}, &Event::time);
  return events;
}

}  // namespace kernlap::sample
