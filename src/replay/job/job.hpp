// What `kernlap replay` asks of the process that runs a capture, and what that answers. Neither is ever stored.
#pragma once

#include "base/clock.hpp"
#include "base/occupancy.hpp"
#include "trace/captured/launch.hpp"

namespace kernlap::replay {

using captured::Sizes;

/// After this long in one build, the process exits with that status.
inline constexpr unsigned kBuildSeconds = 600;
inline constexpr int kStatusAfterEndlessBuild = 3;

/// One way to run a capture.
struct Variant {
  static Variant as_captured(const captured::Launch& launch) {
    return {.global_size = launch.global_size, .local_size = launch.local_size};
  }
  bool operator==(const Variant&) const = default;

  std::string source;   ///< The absolute path of a file to take the captured source's place, or empty.
  std::string options;  ///< They follow the captured ones.
  Sizes global_size;
  Sizes local_size;               ///< Empty lets the driver choose.
  bool insists_on_local = false;  ///< Otherwise a size that the kernel requires replaces it.
};

enum class Task : std::uint8_t {
  time,     ///< Checks the outputs, and times it.
  race,     ///< The same, taking turns with the launch as captured.
  inspect,  ///< Asks the maker's compiler about it, counts its lines on NVIDIA, and measures the device's peaks.
  count,    ///< These two run under Oclgrind.
  check,
};

struct Job {
  Task task{};
  std::string trace;
  std::string capture;
  std::string device;       ///< Empty for the captured one, or the default if that is not here.
  double tolerance = -1;    ///< Negative for each type's default.
  unsigned time_limit = 0;  ///< In seconds, for each launch.
  std::vector<Variant> variants;
  std::size_t first = 0;  ///< Those before it have been answered.
};

struct Mismatch {
  std::size_t argument = 0;
  std::string argument_name;
  std::string type;        ///< Of the elements.
  std::int64_t index = 0;  ///< Of the first that differs, from the argument's pointer.
  std::string captured;    ///< Its two values.
  std::string replayed;
  std::uint64_t count = 0;  ///< 0 if nothing differs.
  std::uint64_t elements = 0;
  double largest_error = 0;  ///< The largest double stands for one that is infinite or not a number.
};

struct Comparison {
  bool is_exact = true;
  double largest_relative_error = 0;  ///< Among the floats.
  bool has_guessed_type = false;
  Mismatch mismatch;
};

struct DeviceFacts {
  std::string name;
  std::string platform;
  bool is_gpu = false;
  std::uint64_t compute_units = 0;
  std::uint64_t largest_group = 0;
  Sizes largest_lengths;
  std::uint64_t compute_capability = 0;
};

/// For one line of source. A warp is 32 neighbouring work-items of a group, and counts once unless it says otherwise.
struct LineCounts {
  std::string file;
  std::uint64_t line = 0;
  double executions = 0;  ///< By work-items, of the line's most frequent instruction.
  double instructions = 0;
  double item_instructions = 0;  ///< The same, by work-items.
  double splits = 0;             ///< Branches at which a warp's work-items parted.
  double requests = 0;           ///< To global memory.
  double sectors = 0;            ///< The 32-byte blocks that those touched.
  double least_sectors = 0;      ///< Those that would have held their bytes.
  double far_sectors = 0;        ///< The part of `sectors` for which a CPU would miss its cache.
  double private_accesses = 0;   ///< To arrays that are not in registers.
  double float64 = 0;            ///< Instructions.
  double costly_calls = 0;       ///< Those whose instructions are not counted.
  std::string costly_function;
};

/// A race or a bad access.
struct Fault {
  std::string what;
  std::string file;
  std::uint64_t line = 0;
  std::uint64_t other_line = 0;  ///< A race's second.
  std::uint64_t count = 0;
};

/// For one variant. Each task fills in its own part.
struct Result {
  enum class Failure : std::uint8_t { none, input, build, launch, process };
  Failure failure{};
  std::string error;
  std::string log;  ///< Of a failed build.

  DeviceFacts device;
  KernelNeeds needs;
  Sizes local_size;
  bool requires_local_size = false;

  Comparison comparison;
  Comparison between_repeats;
  std::vector<Nanoseconds> times;
  std::vector<Nanoseconds> rival_times;  ///< One for each of those.

  std::string amd_target;
  std::uint64_t amd_wave = 0;
  double peak_operations = 0;
  double peak_bytes = 0;

  std::vector<LineCounts> lines;
  double operations = 0;
  double bytes = 0;
  double items_simulated = 0;
  std::vector<Fault> faults;

  bool has_failed() const { return failure != Failure::none; }
};

/// On one line.
std::string to_text(const Job& job);
std::string to_text(const Result& result);
Job parse_job(std::string_view text);
Result parse_result(std::string_view text);

/// Unrolling makes one instruction stand for several executions of its line. So those are counted again, in a build
/// without optimisation.
void take_executions(std::vector<LineCounts>& lines, const std::vector<LineCounts>& unoptimised);

/// 1 for none.
double product_of(const Sizes& sizes);

}  // namespace kernlap::replay
