// Every command of a trace, by columns, so that a frame needs no object for each.
#pragma once

#include "analyse/account/survey.hpp"

namespace kernlap::query {

struct CommandColumn {
  static constexpr std::int64_t kUnknown = std::numeric_limits<std::int64_t>::min();

  std::string key;
  /// With this, the values are positions in it, or -1 for none. No two are equal.
  std::optional<std::vector<std::string>> texts = {};
  std::vector<std::int64_t> values = {};
};

/// With the names of the database's view named_commands, where it has them.
std::vector<CommandColumn> command_columns(const timeline::Source& source);

}  // namespace kernlap::query
