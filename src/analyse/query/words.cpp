#include "analyse/query/words.hpp"

#include <sstream>

#include "base/text.hpp"
#include "kernlap/error.hpp"

namespace kernlap::query {

analysis::Split split_of(const std::vector<std::string>& words) {
  const auto has = [&](const char* word) { return std::ranges::count(words, word) > 0; };
  return {has("process"), has("device"), has("size"), has("options"), has("phase"), has("site")};
}

analysis::WhatIf parse_what_if(const std::string& text) {
  const std::size_t sign = text.rfind('=');
  analysis::WhatIf what_if{text.substr(0, sign), -1};
  std::string factor = sign != std::string::npos ? lower_case(text.substr(sign + 1)) : "";
  const bool is_percentage = factor.ends_with('%');
  if (is_percentage || factor.ends_with('x')) factor.pop_back();
  std::istringstream number(factor);
  number.imbue(std::locale::classic());
  if (!(number >> what_if.factor) || !number.eof() || what_if.factor < 0 || what_if.factor > 1e4)
    throw Error("--what-if " + shell_word(text) + " needs a name and a factor from 0 to 10000, such as blur=0.5.");
  if (is_percentage) what_if.factor /= 100;
  return what_if;
}

}  // namespace kernlap::query
