// Order statistics. Each reorders its values, of which there must be some.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

namespace kernlap {

/// The value that has `rank` smaller ones before it.
template <class Number>
Number at_rank(std::vector<Number>& values, std::size_t rank) {
  std::ranges::nth_element(values, values.begin() + static_cast<std::ptrdiff_t>(rank));
  return values[rank];
}

template <class Number>
Number median(std::vector<Number>& values) {
  const Number upper = at_rank(values, values.size() / 2);
  const auto lower = values.begin() + std::ssize(values) / 2;
  return values.size() % 2 != 0 ? upper : std::midpoint(*std::max_element(values.begin(), lower), upper);
}

/// By nearest rank.
template <class Number>
Number percentile_99(std::vector<Number>& values) {
  return at_rank(values, (99 * values.size() + 99) / 100 - 1);
}

}  // namespace kernlap
