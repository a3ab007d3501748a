#pragma once

#include <string>

namespace kernlap::symbols {

/// A symbol as people write its function: demangled, and without its result, its parameters, or the suffix of a copy
/// that the compiler made.
std::string function_name(const std::string& symbol);

}  // namespace kernlap::symbols
