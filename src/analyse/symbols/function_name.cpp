#include "analyse/symbols/function_name.hpp"

#include <cxxabi.h>

#include <memory>

namespace kernlap::symbols {

std::string function_name(const std::string& symbol) {
  std::string bare = symbol.substr(0, symbol.find('@'));
  for (const char* suffix : {".cold", ".constprop.", ".isra.", ".part.", ".lto_priv.", ".llvm.", "._omp_fn."})
    bare = bare.substr(0, bare.find(suffix));
  if (!bare.starts_with("_Z")) return bare;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(bare.c_str(), nullptr, nullptr, nullptr), std::free);
  if (demangled == nullptr) return bare;
  const std::string name = demangled.get();

  // From the end: the last parentheses are the parameters, and a space outside any brackets follows the result.
  std::size_t end = name.size();
  int depth = 0;
  for (std::size_t position = name.rfind(')') + 1; position-- > 0;) {
    const char letter = name[position];
    depth += letter == ')' || letter == '>' || letter == '}'   ? 1
             : letter == '(' || letter == '<' || letter == '{' ? -1
                                                               : 0;
    if (depth == 0 && end == name.size()) {
      end = position;
      // An operator's name may have brackets and spaces of its own.
      const std::size_t word = name.rfind("operator", end);
      if (word != std::string::npos && name.find("::", word) >= end) position = word;
    } else if (depth == 0 && letter == ' ' && name.compare(position, 8, " const::") != 0) {
      return name.substr(position + 1, end - position - 1);
    }
  }
  return name.substr(0, end);
}

}  // namespace kernlap::symbols
