// Macros to define an OpenCL function from its name and arity alone. Include this before any OpenCL header.
#pragma once

#define CL_API_ENTRY __attribute__((visibility("default")))

#include <tuple>

#include "record/capture/entry_points.hpp"

namespace kernlap::attach {

template <class>
struct Signature;

template <class R, class... Parameters>
struct Signature<R(Parameters...)> {
  using Result = R;
  template <std::size_t Position>
  using Parameter = std::tuple_element_t<Position, std::tuple<Parameters...>>;
};

}  // namespace kernlap::attach

// KERNLAP_EACH_n(M, name) is M(name, 0), ..., M(name, n - 1).
#define KERNLAP_EACH_0(M, name)
#define KERNLAP_EACH_1(M, name) M(name, 0)
#define KERNLAP_EACH_2(M, name) KERNLAP_EACH_1(M, name), M(name, 1)
#define KERNLAP_EACH_3(M, name) KERNLAP_EACH_2(M, name), M(name, 2)
#define KERNLAP_EACH_4(M, name) KERNLAP_EACH_3(M, name), M(name, 3)
#define KERNLAP_EACH_5(M, name) KERNLAP_EACH_4(M, name), M(name, 4)
#define KERNLAP_EACH_6(M, name) KERNLAP_EACH_5(M, name), M(name, 5)
#define KERNLAP_EACH_7(M, name) KERNLAP_EACH_6(M, name), M(name, 6)
#define KERNLAP_EACH_8(M, name) KERNLAP_EACH_7(M, name), M(name, 7)
#define KERNLAP_EACH_9(M, name) KERNLAP_EACH_8(M, name), M(name, 8)
#define KERNLAP_EACH_10(M, name) KERNLAP_EACH_9(M, name), M(name, 9)
#define KERNLAP_EACH_11(M, name) KERNLAP_EACH_10(M, name), M(name, 10)
#define KERNLAP_EACH_12(M, name) KERNLAP_EACH_11(M, name), M(name, 11)
#define KERNLAP_EACH_13(M, name) KERNLAP_EACH_12(M, name), M(name, 12)
#define KERNLAP_EACH_14(M, name) KERNLAP_EACH_13(M, name), M(name, 13)

#define KERNLAP_PARAMETER(name, position) \
  kernlap::attach::Signature<decltype(name)>::Parameter<position> argument##position
#define KERNLAP_ARGUMENT(name, position) argument##position

/// Defines `symbol`, with the type of `name`, to return `callable(arguments...)`.
#define KERNLAP_DEFINE_ENTRY_POINT(symbol, name, arity, callable)                    \
  extern "C" CL_API_ENTRY kernlap::attach::Signature<decltype(name)>::Result symbol( \
      KERNLAP_EACH_##arity(KERNLAP_PARAMETER, name)) {                               \
    return (callable)(KERNLAP_EACH_##arity(KERNLAP_ARGUMENT, name));                 \
  }
