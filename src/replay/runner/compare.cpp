#include "replay/runner/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstring>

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

/// The finite magnitudes above 0 among some thousands of elements, which are spread over the memory.
std::vector<double> sample_magnitudes(std::string_view bytes, const ElementType& type) {
  const std::size_t count = bytes.size() / type.size;
  std::vector<double> magnitudes;
  for (std::size_t index = 0; index < count; index += count / 20'000 | 1) {
    const double magnitude = std::abs(value_of(bits_at(bytes, index, type.size), type));
    if (magnitude > 0 && std::isfinite(magnitude)) magnitudes.push_back(magnitude);
  }
  return magnitudes;
}

/// A sum that nearly cancels has the error of its terms, so an element's error is judged against this at least. A tenth
/// of the magnitudes are larger.
double typical_magnitude(std::string_view bytes, const ElementType& type) {
  std::vector<double> magnitudes = sample_magnitudes(bytes, type);
  if (magnitudes.empty()) return 0;
  const auto typical = magnitudes.begin() + (std::ssize(magnitudes) - 1) * 9 / 10;
  std::ranges::nth_element(magnitudes, typical);
  return *typical;
}

/// Whether nearly all the captured words that changed are everyday floats. Of random words, a third are.
bool looks_like_floats(std::string_view captured, std::string_view replayed) {
  constexpr ElementType kFloat{TypeKind::floating, 4};
  const auto is_everyday = [](double magnitude) { return magnitude > 1e-12 && magnitude < 1e12; };
  const std::vector<double> sample = sample_magnitudes(captured, kFloat);
  if (sample.size() < 16 || std::ranges::count_if(sample, is_everyday) * 10 < std::ssize(sample) * 9) return false;
  std::size_t changed = 0;
  std::size_t odd = 0;
  for (std::size_t index = 0; index < captured.size() / 4; ++index) {
    const std::uint64_t bits = bits_at(captured, index, 4);
    if (bits == bits_at(replayed, index, 4)) continue;
    ++changed;
    const double magnitude = std::abs(value_of(bits, kFloat));
    odd += magnitude == 0 || is_everyday(magnitude) ? 0 : 1;
  }
  return odd * 10 <= changed;
}

}  // namespace

Comparison compare(std::string_view captured, std::string_view replayed, ElementType& type, double tolerance) {
  Comparison result{.is_exact = captured == replayed};
  if (result.is_exact) return result;
  const auto has_same_tail = [&](std::size_t size) {
    return replayed.ends_with(captured.substr(captured.size() / size * size));
  };
  if (!has_same_tail(type.size)) type = {};
  result.has_guessed_type = type.kind == TypeKind::bytes && has_same_tail(4) && looks_like_floats(captured, replayed);
  if (result.has_guessed_type) type = {TypeKind::floating, 4};
  const bool is_floating = type.kind == TypeKind::floating;
  if (tolerance < 0) tolerance = default_tolerance(type);
  const double typical = is_floating ? typical_magnitude(captured, type) : 0;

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
      // Devices may flush what is smaller than the least normal float32 to zero.
      const double relative = error == DBL_MAX ? error
                              : error < FLT_MIN && type.size == 4
                                  ? 0
                                  : std::fmin(error / std::max(std::abs(expected), typical), DBL_MAX);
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
