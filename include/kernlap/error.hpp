#pragma once

#include <stdexcept>

#include "kernlap/api.h"

namespace kernlap {

/// The one exception that kernlap throws. Its message names the cause and, where there is one, the remedy.
class KERNLAP_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace kernlap
