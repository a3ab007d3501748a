#pragma once

#include "replay/runner/builder.hpp"
#include "replay/runner/compare.hpp"
#include "replay/runner/stage.hpp"

namespace kernlap::replay {

struct Declaration {
  std::string name;
  ElementType type;  ///< Of what it points to.
  bool is_constant = false;
};

/// One for each argument, with what the driver will tell. It builds the program again, once or twice.
std::vector<Declaration> declarations_of(const Stage& stage, const Builder& builder);

}  // namespace kernlap::replay
