// Finds the attributes that a built-in operator does not have, such as a misspelt one, which would go unread.
#pragma once

#include "kernlap/graph.hpp"

namespace kernlap::graph {

class UnknownAttributes {
 public:
  /// Does nothing for a type of node that is not built in.
  void check(const Node& node);

  /// One for each type of node and attribute, however many nodes have it.
  std::vector<std::string> warnings() const;

 private:
  struct Users {
    std::string first;
    std::size_t count = 0;
  };
  std::map<std::pair<std::string, std::string>, Users> found_;
};

}  // namespace kernlap::graph
