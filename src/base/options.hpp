// Options as the C API, Python and ONNX Runtime give them: keys and values, as text.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace kernlap {

/// Failures throw Error, naming the key and what it may be.
class Options {
 public:
  using Pairs = std::vector<std::pair<std::string, std::string>>;

  Options(Pairs pairs, const std::vector<std::string>& known_keys);

  std::vector<std::string> all(std::string_view key) const;
  std::optional<std::string> last(std::string_view key) const;
  /// The position in `words` of the last value, if there is one.
  std::optional<std::size_t> choice(std::string_view key, const std::vector<std::string>& words) const;
  /// From "1", "true", "0" or "false". False without one.
  bool flag(std::string_view key) const;

  static std::size_t position_in(const std::vector<std::string>& words, const std::string& word, std::string_view key);

 private:
  Pairs pairs_;
};

}  // namespace kernlap
