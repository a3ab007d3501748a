#pragma once

#include <stdexcept>

#include "kernlap/api.h"

namespace kernlap {

/// What kernlap throws. Its message names the cause and, where there is one, the remedy. Only a lack of memory or of
/// threads comes out as the standard library's exception.
class KERNLAP_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace kernlap
