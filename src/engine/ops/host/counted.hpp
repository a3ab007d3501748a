// For operators whose outputs' sizes depend on data. A step on the host fills the start of outputs that are as large
// as they could be, and gives a count. The rest of the run is planned for that count.
#pragma once

#include "engine/terms/term.hpp"

namespace kernlap::ops {

inline std::int64_t observed_count(const Term& count) { return count.observed().integers().front(); }

/// `values`, and then zeros.
inline Tensor padded_list(const Value& output, Shape values) {
  values.resize(output.type.count());
  return Tensor::of_integers(output.type.shape, std::move(values));
}

}  // namespace kernlap::ops
