#pragma once

#include "kernlap/network.hpp"

namespace kernlap::model {

/// KEY=VALUE words, of which a key may have several.
class Arguments {
 public:
  explicit Arguments(const std::vector<std::string>& words);

  bool has(const std::string& key) const { return values_.contains(key); }
  const std::string& one(const std::string& key) const { return values_.at(key).back(); }
  std::vector<std::string> all(const std::string& key) const {
    return has(key) ? values_.at(key) : std::vector<std::string>();
  }

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

/// Without shapes or values.
CompileOptions compile_options(const Arguments& arguments);

}  // namespace kernlap::model
