#pragma once

#include <string_view>

namespace kernlap::annotate {

/// The value of a pointer variable that dlsym cannot see, in the loaded object that holds `neighbour`. It reads the
/// symbol table in the object's file. Null if there is no such variable, or the file has been stripped.
void* read_hidden_pointer(const void* neighbour, std::string_view name) noexcept;

}  // namespace kernlap::annotate
