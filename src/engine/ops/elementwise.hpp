// Operators that work on each element by itself, after broadcasting.
#pragma once

#include <array>
#include <cmath>

#include "engine/terms/builder.hpp"

namespace kernlap::ops {

/// An expression that is both OpenCL C and C++, so that kernels and constant folding cannot disagree. See
/// add_epilogue for what it may use.
template <class First, class Second>
struct Formula {
  const char* text = nullptr;
  First (*first)(const std::array<First, 6>&) = nullptr;
  Second (*second)(const std::array<Second, 6>&) = nullptr;
};
using RealFormula = Formula<float, double>;
using WholeFormula = Formula<std::int64_t, std::uint64_t>;

/// What prelude.cl gives to formulas.
namespace formulas {

using std::acos, std::acosh, std::asin, std::asinh, std::atan, std::atanh, std::ceil, std::cos, std::cosh, std::erf;
using std::exp, std::expm1, std::fabs, std::floor, std::fmod, std::isinf, std::log, std::log1p, std::pow, std::rint;
using std::sin, std::sinh, std::sqrt, std::tan, std::tanh;
using ulong = std::uint64_t;  // NOLINT(readability-identifier-naming)

template <class Number>
Number larger(Number a, std::type_identity_t<Number> b) {
  return a > b || a != a ? a : b;
}
template <class Number>
Number smaller(Number a, std::type_identity_t<Number> b) {
  return a < b || a != a ? a : b;
}
template <class Whole>
ulong abs(Whole value) {
  return value < 0 ? -static_cast<ulong>(value) : static_cast<ulong>(value);
}
std::int64_t whole_power(std::int64_t base, std::int64_t exponent);

struct Failure : Error {
  using Error::Error;
};
[[noreturn]] inline int fail(const char* message) { throw Failure(message); }

}  // namespace formulas

#define KERNLAP_FUNCTION(...)                                         \
  []<class Real>(const std::array<Real, 6>& operands) {               \
    using namespace formulas;                                         \
    [[maybe_unused]] const auto& [x0, x1, x2, x3, x4, x5] = operands; \
    return static_cast<Real>(__VA_ARGS__);                            \
  }
#define KERNLAP_FORMULA(...) {#__VA_ARGS__, KERNLAP_FUNCTION(__VA_ARGS__), KERNLAP_FUNCTION(__VA_ARGS__)}

/// The first output of a layer whose inputs are known. The formula for its working_type must be there.
Tensor evaluate(const Layer& layer, const RealFormula& on_reals, const WholeFormula& on_integers = {});

/// For inputs of any type.
Implementation formula_kernels(std::function<std::string(const Layer&)> formula);

}  // namespace kernlap::ops
