#include "replay/study/candidates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <sstream>
#include <utility>

#include "kernlap/error.hpp"
#include "replay/job/sources.hpp"
#include "trace/captured/includes.hpp"

namespace kernlap::replay {
namespace {

constexpr std::size_t kMostCombinations = 1000;
constexpr std::size_t kMostLocalSizes = 32;
constexpr std::size_t kLargestGroup = 1024;

std::vector<std::string> alternatives_in(const std::string& option) {
  const std::size_t sign = option.find('=');
  if (defined_by(option).empty() || sign == std::string::npos || option.find_first_of("({\"") != std::string::npos)
    return {option};
  std::vector<std::string> alternatives;
  std::istringstream values(option.substr(sign + 1));
  for (std::string value; std::getline(values, value, ',');) alternatives.push_back(option.substr(0, sign + 1) + value);
  return alternatives.empty() ? std::vector{option} : alternatives;
}

/// Between each power of two and the next, the power itself if it divides `length`, and otherwise the largest divisor.
Sizes lengths_for(std::size_t length, std::size_t longest) {
  Sizes lengths;
  for (std::size_t size = 1; size <= std::min(length, longest); ++size) {
    if (length % size != 0) continue;
    if (lengths.empty() || std::bit_floor(size) != std::bit_floor(lengths.back())) {
      lengths.push_back(size);
    } else if (!std::has_single_bit(lengths.back())) {
      lengths.back() = size;
    }
  }
  return lengths;
}

}  // namespace

std::vector<std::string> option_choices(const std::string& options) {
  std::vector<std::string> choices(1);
  for (const std::string& option : captured::option_words(options)) {
    const std::vector<std::string> alternatives = alternatives_in(option);
    if (choices.size() * alternatives.size() > kMostCombinations)
      throw Error(
          fmt::format("--options lists over {} combinations. Sweep fewer macros at a time.", kMostCombinations));
    for (const std::string& start : std::exchange(choices, {})) {
      for (const std::string& alternative : alternatives)
        choices.push_back(start + (start.empty() ? "" : " ") + alternative);
    }
  }
  return choices;
}

std::vector<Sizes> local_size_choices(const Sizes& global, const DeviceFacts& device, const KernelNeeds& needs) {
  const auto largest = static_cast<double>(std::min<std::size_t>(device.largest_group, kLargestGroup));
  std::vector<Sizes> all(1);
  for (std::size_t axis = 0; axis < global.size(); ++axis) {
    const std::size_t longest =
        std::min(device.largest_lengths[axis] != 0 ? device.largest_lengths[axis] : kLargestGroup, kLargestGroup);
    for (const Sizes& start : std::exchange(all, {})) {
      for (const std::size_t length : lengths_for(global[axis], longest)) {
        if (product_of(start) * static_cast<double>(length) <= largest) all.emplace_back(start).push_back(length);
      }
    }
  }
  // Groups that leave over half of a wave empty are tried only if there is no other, and likewise narrow ones, which
  // scatter a wave's accesses.
  const auto keep_if_any = [&](auto is_good) {
    if (std::ranges::any_of(all, is_good)) std::erase_if(all, std::not_fn(is_good));
  };
  keep_if_any(
      [&](const Sizes& local) { return needs.idle_lanes(static_cast<std::uint64_t>(product_of(local))) <= 0.5; });
  if (all.size() > kMostLocalSizes) keep_if_any([](const Sizes& local) { return local[0] >= 4; });
  std::vector<Sizes> chosen(1);
  const std::size_t count = std::min(all.size(), kMostLocalSizes);
  for (std::size_t turn = 1; turn <= count; ++turn) chosen.push_back(all[turn * all.size() / count - 1]);
  return chosen;
}

}  // namespace kernlap::replay
