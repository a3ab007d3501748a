// The mean of a series of times, in which rare heavy ones count and a machine's hiccups do not.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/clock.hpp"

namespace kernlap::analysis {

struct Typical {
  double mean = 0;
  /// The standard error of its logarithm, from how the series drifted. Empty for fewer than three times.
  std::optional<double> error;
  double left_out = 0;  ///< The share of the series' total that was taken for hiccups.
};

/// Times, in order. Those of a stream are reduced a thousand at a time, so they take little memory.
class Series {
 public:
  /// `setting` is the same for launches with the same arguments. Give it always, or never.
  void add(Nanoseconds time, bool on_gpu, bool is_streamed, std::optional<std::uint32_t> setting = {});

  std::int64_t count() const { return count_; }
  /// There must be some.
  Typical typical(bool on_gpu) const;

 private:
  struct Block {
    double count = 0;
    double kept = 0;  ///< These three are sums of times.
    double measured = 0;
    double error = 0;

    void add(const Block& more);
  };
  Block reduced(bool on_gpu) const;

  std::int64_t count_ = 0;
  std::vector<Nanoseconds> times_;
  std::vector<std::uint32_t> settings_;
  std::vector<Block> blocks_;
  double block_size_ = 0;
};

/// `times` are in order, and there must be some. `settings` is empty, or has one for each time.
Typical typical_of(std::span<const Nanoseconds> times, bool on_gpu, std::span<const std::uint32_t> settings = {});

}  // namespace kernlap::analysis
