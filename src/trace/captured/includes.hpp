// The #include lines of OpenCL C, and the words of build options.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kernlap::captured {

/// The name in each line that includes one, as a part of `source`. It does not evaluate conditions or macros.
std::vector<std::string_view> included_names(std::string_view source);

/// Split at blanks outside quotes, which stay in the words. "-I dir" and "-D X" become "-Idir" and "-DX".
std::vector<std::string> option_words(std::string_view options);

}  // namespace kernlap::captured
