#pragma once

#include <array>
#include <cmath>

#include "kernlap/registry.hpp"

namespace kernlap::ops {

inline float larger(float a, float b) { return a > b || std::isnan(a) ? a : b; }
inline float smaller(float a, float b) { return a < b || std::isnan(a) ? a : b; }

struct Formula {
  using Operands = std::array<float, 6>;
  const char* text;
  float (*evaluate)(const Operands&);
};

/// An expression that is both OpenCL C and C++, so that kernels and constant folding cannot disagree.
#define KERNLAP_FORMULA(...)                                                 \
  Formula {                                                                  \
    #__VA_ARGS__, [](const Formula::Operands& operands) -> float {           \
      using std::erf, std::exp, std::expm1, std::fabs, std::log, std::log1p; \
      using std::pow, std::sqrt, std::tanh;                                  \
      [[maybe_unused]] const auto& [x0, x1, x2, x3, x4, x5] = operands;      \
      return __VA_ARGS__;                                                    \
    }                                                                        \
  }

/// The first output of a layer whose inputs are known floats.
Tensor evaluate(const Layer& layer, const Formula& formula);

}  // namespace kernlap::ops
