#include "replay/runner/timing.hpp"

#include <algorithm>
#include <ranges>

#include "base/kernel_needs.hpp"

namespace kernlap::replay {
namespace {

constexpr Nanoseconds kTimeForRepeats = 400'000'000;
constexpr Nanoseconds kTimeForCandidate = 100'000'000;
constexpr Nanoseconds kTimeForRace = 1'500'000'000;
constexpr std::size_t kFewestRepeats = 3;
constexpr std::size_t kFewestPairs = 8;  // A median's 95% interval needs six.
constexpr std::size_t kMostRepeats = 200;

/// The one that best tells a memory's type at a byte: it reaches that byte, and it may write.
std::size_t argument_for(const captured::Launch& launch, const std::vector<Declaration>& declarations,
                         std::size_t memory, std::size_t byte) {
  const auto merit = [&](std::size_t index) {
    const captured::Argument& argument = launch.arguments[index];
    return std::tuple(argument.kind == captured::Argument::Kind::memory && argument.memory == memory,
                      byte >= argument.offset && byte - argument.offset < argument.bytes,
                      !declarations[index].is_constant);
  };
  return std::ranges::max(std::views::iota(std::size_t{0}, launch.arguments.size()), {}, merit);
}

}  // namespace

void describe_kernel(const Stage& stage, const BuiltKernel& built, Result& result) {
  result.needs = query_needs(clGetKernelWorkGroupInfo, built.kernel.get(), stage.device.get(),
                             query_text(clGetDeviceInfo, stage.device.get(), CL_DEVICE_EXTENSIONS));
  result.local_size = built.local_size;
  result.requires_local_size = built.requires_local_size;
}

Comparison Timer::compare_state(const Builder& builder, const State& expected, const State& found) {
  Comparison whole;
  for (std::size_t memory = 0; memory < expected.size(); ++memory) {
    if (expected[memory].empty() || found[memory].empty() || expected[memory] == found[memory]) continue;
    if (!declarations_) declarations_ = declarations_of(stage_, builder);
    const auto argument_at = [&](std::size_t byte) {
      return argument_for(stage_.launch, *declarations_, memory, byte);
    };
    const auto first_change = std::ranges::mismatch(expected[memory], found[memory]).in1 - expected[memory].begin();
    ElementType type = (*declarations_)[argument_at(first_change)].type;
    Comparison part =
        compare({stage_.contents[memory].before->text(), expected[memory], found[memory]}, type, job_.tolerance);
    whole.is_exact = false;
    whole.has_guessed_type |= part.has_guessed_type;
    whole.largest_relative_error = std::max(whole.largest_relative_error, part.largest_relative_error);
    Mismatch& mismatch = part.mismatch;
    if (mismatch.count == 0) continue;
    mismatch.argument = argument_at(mismatch.index * type.size);
    mismatch.argument_name = (*declarations_)[mismatch.argument].name;
    mismatch.index -= static_cast<std::int64_t>(stage_.launch.arguments[mismatch.argument].offset / type.size);
    if (whole.mismatch.count == 0 || mismatch.argument < whole.mismatch.argument) whole.mismatch = mismatch;
  }
  return whole;
}

Nanoseconds Timer::repeat(const BuiltKernel& built, const Variant& variant) const {
  for (const std::size_t memory : written_) stage_.restore(memory);
  return stage_.run(built.kernel.get(), variant.global_size, built.local_size, stage_.launch.global_offset);
}

/// In turns, so that both meet the same clock speeds and neighbours.
void Timer::race(const BuiltKernel& built, const Variant& variant, Result& result) const {
  const Variant original = Variant::as_captured(stage_.launch);
  const BuiltKernel rival(stage_.device, Builder(stage_.device, shelf_, stage_.launch, original).build(),
                          stage_.launch.kernel, original);
  stage_.bind(rival.kernel.get());
  repeat(rival, original);
  const Nanoseconds end = host_now() + kTimeForRace;
  for (std::size_t pair = 0; pair < kFewestPairs || (pair < kMostRepeats && host_now() < end); ++pair) {
    if (pair % 2 == 0) result.rival_times.push_back(repeat(rival, original));
    result.times.push_back(repeat(built, variant));
    if (pair % 2 == 1) result.rival_times.push_back(repeat(rival, original));
  }
}

void Timer::measure(const Variant& variant, Result& result) {
  const Builder builder(stage_.device, shelf_, stage_.launch, variant);
  const BuiltKernel built(stage_.device, builder.build(), stage_.launch.kernel, variant);
  stage_.bind(built.kernel.get());
  describe_kernel(stage_, built, result);
  if (std::exchange(declared_with_, variant.options) != variant.options) declarations_.reset();

  // The first launch is not timed: the driver may compile in it.
  stage_.restore_all();
  stage_.run(built.kernel.get(), variant.global_size, built.local_size, stage_.launch.global_offset);
  const std::size_t memories = stage_.contents.size();
  std::vector<std::string> outputs(memories);
  State captured(memories);
  State first(memories);
  written_.clear();
  for (std::size_t memory = 0; memory < memories; ++memory) {
    const auto& [before, after] = stage_.contents[memory];
    if (after != nullptr) captured[memory] = after->text();
    first[memory] = outputs[memory] = stage_.read(memory);
    if (first[memory] != before->text() || (after != nullptr && after != before)) written_.push_back(memory);
  }
  result.comparison = compare_state(builder, captured, first);
  const auto compare_repeat = [&] {
    std::vector<std::string> latest(memories);
    for (const std::size_t memory : written_) latest[memory] = stage_.read(memory);
    const Comparison found = compare_state(builder, first, {latest.begin(), latest.end()});
    if (!found.is_exact && result.between_repeats.mismatch.count == 0) result.between_repeats = found;
  };

  const bool is_sweep = job_.variants.size() > 1;
  const Nanoseconds budget = is_sweep ? kTimeForCandidate : kTimeForRepeats;
  const auto is_hopeless = [&] { return is_sweep && result.times.front() / 3 > best_; };
  do {
    result.times.push_back(repeat(built, variant));
    compare_repeat();
  } while (result.times.size() < kFewestRepeats && !is_hopeless());
  if (job_.task == Task::race) {
    result.times.clear();
    race(built, variant, result);
  } else if (!is_hopeless() && result.times.back() * static_cast<Nanoseconds>(kFewestRepeats) < budget) {
    // The device was idle while those were compared, and may have slowed down.
    result.times.clear();
    for (const Nanoseconds end = host_now() + budget;
         result.times.size() < kFewestRepeats || (result.times.size() < kMostRepeats && host_now() < end);)
      result.times.push_back(repeat(built, variant));
  }
  if (result.comparison.mismatch.count == 0) best_ = std::min(best_, std::ranges::max(result.times));
  if (std::ranges::count(result.times, -1) + std::ranges::count(result.rival_times, -1) > 0)
    result.times = result.rival_times = {};
}

}  // namespace kernlap::replay
