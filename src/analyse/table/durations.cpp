#include "analyse/table/durations.hpp"

#include <bit>
#include <utility>

#include "base/ranks.hpp"

namespace kernlap::analysis {
namespace {

/// A duration keeps seven bits. So its bucket is at most a 64th of it wide, and the middle is within 0.8%.
constexpr int kKeptBits = 7;
constexpr std::size_t kBucketsInAnOctave = 1 << (kKeptBits - 1);

std::size_t bucket_of(Nanoseconds duration) {
  const auto value = static_cast<std::uint64_t>(duration);
  const auto shift = static_cast<std::size_t>(std::bit_width(value >> kKeptBits));
  return shift * kBucketsInAnOctave + (value >> shift);
}

}  // namespace

void Durations::begin_buckets() {
  first_bucket_ = bucket_of(shortest_);
  for (const Nanoseconds duration : std::exchange(exact_, {})) add_to_bucket(duration);
}

void Durations::add_to_bucket(Nanoseconds duration) {
  const std::size_t bucket = bucket_of(duration);
  if (bucket < first_bucket_) {
    buckets_.insert(buckets_.begin(), first_bucket_ - bucket, 0);
    first_bucket_ = bucket;
  }
  if (bucket - first_bucket_ >= buckets_.size()) buckets_.resize(bucket - first_bucket_ + 1);
  ++buckets_[bucket - first_bucket_];
}

Nanoseconds Durations::middle_of(std::size_t position) const {
  const std::size_t bucket = first_bucket_ + position;
  const std::size_t shift = std::max<std::size_t>(bucket / kBucketsInAnOctave, 1) - 1;
  const std::uint64_t least = (bucket - shift * kBucketsInAnOctave) << shift;
  return std::clamp(static_cast<Nanoseconds>(least + (std::uint64_t{1} << shift) / 2), shortest_, longest_);
}

Nanoseconds Durations::at_rank(std::int64_t rank) {
  if (buckets_.empty()) return kernlap::at_rank(exact_, static_cast<std::size_t>(rank));
  std::size_t position = 0;
  while ((rank -= buckets_[position]) >= 0) ++position;
  return middle_of(position);
}

Nanoseconds Durations::median() {
  return buckets_.empty() ? kernlap::median(exact_) : std::midpoint(at_rank((count_ - 1) / 2), at_rank(count_ / 2));
}

Nanoseconds Durations::percentile_99() {
  return buckets_.empty() ? kernlap::percentile_99(exact_) : at_rank((99 * count_ + 99) / 100 - 1);
}

void Durations::for_each(const std::function<void(Nanoseconds, std::int64_t)>& visit) const {
  for (const Nanoseconds duration : exact_) visit(duration, 1);
  for (std::size_t position = 0; position < buckets_.size(); ++position) {
    if (buckets_[position] > 0) visit(middle_of(position), buckets_[position]);
  }
}

}  // namespace kernlap::analysis
