#include "replay/runner/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <set>

namespace kernlap::replay {
namespace {

using TypeKind = ElementType::Kind;

/// Sums of thousands of terms in another order stay well within these.
double default_tolerance(const ElementType& type) { return type.size == 2 ? 1e-2 : type.size == 4 ? 1e-4 : 1e-9; }

std::uint64_t bits_at(std::string_view bytes, std::size_t index, std::size_t size) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &bytes[index * size], size);
  return bits;
}

double from_half(std::uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  const double magnitude = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                           : exponent == 0 ? std::ldexp(fraction, -24)
                                           : std::ldexp(fraction + 1024, exponent - 25);
  return (bits >> 15) != 0 ? -magnitude : magnitude;
}

std::int64_t signed_value(std::uint64_t bits, std::size_t size) {
  return static_cast<std::int64_t>(bits << (64 - 8 * size)) >> (64 - 8 * size);
}

double value_of(std::uint64_t bits, const ElementType& type) {
  if (type.kind == TypeKind::signed_integer) return static_cast<double>(signed_value(bits, type.size));
  if (type.kind != TypeKind::floating) return static_cast<double>(bits);
  return type.size == 2   ? from_half(bits)
         : type.size == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                          : std::bit_cast<double>(bits);
}

std::string text_of(std::uint64_t bits, const ElementType& type) {
  if (type.kind == TypeKind::signed_integer) return std::to_string(signed_value(bits, type.size));
  if (type.kind != TypeKind::floating) return std::to_string(bits);
  const double value = value_of(bits, type);
  return type.size == 8 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
}

std::string name_of(const ElementType& type) {
  if (type.kind == TypeKind::bytes) return "byte";
  return fmt::format("{}{}",
                     type.kind == TypeKind::floating         ? "float"
                     : type.kind == TypeKind::signed_integer ? "int"
                                                             : "uint",
                     8 * type.size);
}

/// The bits of some thousands of the elements in which two states differ, from the first, and spread over the memory.
std::vector<std::uint64_t> sample_of_changes(std::string_view state, std::string_view other, std::size_t size) {
  constexpr std::size_t kMost = 40'000;
  std::vector<std::uint64_t> sample;
  for (std::size_t index = 0, seen = 0, step = 1; index < state.size() / size; ++index) {
    const std::uint64_t bits = bits_at(state, index, size);
    if (bits == bits_at(other, index, size) || seen++ % step != 0) continue;
    sample.push_back(bits);
    if (sample.size() < kMost) continue;
    // An odd step does not keep to one component of a vector.
    for (std::size_t kept = 0; 3 * kept < kMost; ++kept) sample[kept] = sample[3 * kept];
    sample.resize(kMost / 3);
    step *= 3;
  }
  return sample;
}

/// A sum that nearly cancels has the error of its terms, so an element's error is judged against this at least. A tenth
/// of the distinct magnitudes that the kernel wrote are larger, so a mark such as FLT_MAX counts once, and is left out.
double typical_magnitude(const States& states, const ElementType& type) {
  std::set<double> magnitudes;
  for (const std::uint64_t bits : sample_of_changes(states.captured, states.before, type.size)) {
    const double magnitude = std::abs(value_of(bits, type));
    if (magnitude > 0 && std::isfinite(magnitude)) magnitudes.insert(magnitude);
  }
  return magnitudes.size() < 2 ? 0 : *std::next(magnitudes.begin(), (std::ssize(magnitudes) - 1) * 9 / 10);
}

/// Whether nearly all the words that the kernel wrote, and those that differ, are everyday floats, as a third of random
/// words are. Dark pixels and capital letters pass for those too, but then they also do with their bytes reversed.
bool looks_like_floats(const States& states) {
  const auto share_of_everyday = [](const std::vector<std::uint64_t>& words, bool is_reversed) {
    const auto count = std::ranges::count_if(words, [&](std::uint64_t bits) {
      const auto word = static_cast<std::uint32_t>(bits);
      const float magnitude = std::abs(std::bit_cast<float>(is_reversed ? __builtin_bswap32(word) : word));
      return (magnitude > 1e-12F && magnitude < 1e12F) || (magnitude == 0 && !is_reversed);
    });
    return static_cast<double>(count) / static_cast<double>(words.size());
  };
  const std::vector<std::uint64_t> written = sample_of_changes(states.captured, states.before, 4);
  return written.size() >= 16 && share_of_everyday(written, false) >= 0.9 && share_of_everyday(written, true) < 0.6 &&
         share_of_everyday(sample_of_changes(states.captured, states.replayed, 4), false) >= 0.9;
}

double relative_error(double expected, double found, double typical, const ElementType& type) {
  const double error = std::abs(expected - found);
  if (!std::isfinite(error)) return DBL_MAX;
  // A device may flush such a small float32 to zero. Two that are not zero are likely integers that are kept in floats.
  if (type.size == 4 && std::max(std::abs(expected), std::abs(found)) < FLT_MIN)
    return expected == 0 || found == 0 ? 0 : 1;
  return std::min(error / std::max(std::abs(expected), typical), DBL_MAX);
}

}  // namespace

Comparison compare(const States& states, ElementType& type, double tolerance) {
  const std::string_view captured = states.captured;
  const std::string_view replayed = states.replayed;
  Comparison result{.is_exact = captured == replayed};
  if (result.is_exact) return result;
  const auto has_same_tail = [&](std::size_t size) {
    return replayed.ends_with(captured.substr(captured.size() / size * size));
  };
  if (!has_same_tail(type.size)) type = {};
  result.has_guessed_type = type.kind == TypeKind::bytes && has_same_tail(4) && looks_like_floats(states);
  if (result.has_guessed_type) type = {TypeKind::floating, 4};
  const bool is_floating = type.kind == TypeKind::floating;
  if (tolerance < 0) tolerance = default_tolerance(type);
  const double typical = is_floating ? typical_magnitude(states, type) : 0;

  Mismatch& mismatch = result.mismatch;
  mismatch = {.type = name_of(type), .elements = captured.size() / type.size};
  for (std::size_t index = 0; index < mismatch.elements; ++index) {
    const std::uint64_t expected_bits = bits_at(captured, index, type.size);
    const std::uint64_t found_bits = bits_at(replayed, index, type.size);
    if (expected_bits == found_bits || (type.has_padding && index % 4 == 3)) continue;
    const double expected = value_of(expected_bits, type);
    const double found = value_of(found_bits, type);
    if (is_floating && (expected == found || (std::isnan(expected) && std::isnan(found)))) continue;
    // Large integers that differ can be equal as doubles.
    const double error = std::fmin(std::max(std::abs(expected - found), is_floating ? 0.0 : 1.0), DBL_MAX);
    if (is_floating) {
      const double relative = relative_error(expected, found, typical, type);
      result.largest_relative_error = std::max(result.largest_relative_error, relative);
      if (relative <= tolerance && tolerance > 0) continue;
    }
    mismatch.largest_error = std::max(mismatch.largest_error, error);
    if (mismatch.count++ > 0) continue;
    mismatch.index = static_cast<std::int64_t>(index);
    mismatch.captured = text_of(expected_bits, type);
    mismatch.replayed = text_of(found_bits, type);
  }
  return result;
}

}  // namespace kernlap::replay
