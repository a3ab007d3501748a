// Vendors' instructions are reached in ways that no specification promises, so they are tried before they are trusted.
#pragma once

#include "engine/kernels/kernel_step.hpp"

namespace kernlap::network {

/// Runs a few layers on the units and on the portable kernels, in a context of their own. Gives what went wrong, or
/// nothing. A pass is remembered in the disk cache.
std::string check_units(const Device& device, ops::MatrixUnits units, ops::UnitWork work);
bool have_passed(const Device& device, ops::MatrixUnits units, ops::UnitWork work);

}  // namespace kernlap::network
