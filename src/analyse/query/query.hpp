// The command's analyses for the C API and Python. Their options have the names of its flags, and they answer in its
// JSON. Failures throw Error.
#pragma once

#include "analyse/timeline/source.hpp"
#include "base/options.hpp"

namespace kernlap::query {

struct Answer {
  std::string json;
  /// The keys of each list of rows in it, which an empty list does not show.
  std::map<std::string, std::vector<std::string>> columns = {};
};

// All take "from", "to" and "phase".

/// Also "by", and any number of "split".
Answer report(const timeline::Source& source, const Options::Pairs& options);
/// Also any number of "what-if", each NAME=FACTOR. It leaves out the critical path's steps, which may be millions.
Answer explain(const timeline::Source& source, const Options::Pairs& options);
/// Each side is one run, or several repeats. Also "by", "split" and "per".
Answer diff(const std::vector<const timeline::Source*>& before, const std::vector<const timeline::Source*>& after,
            const Options::Pairs& options);

}  // namespace kernlap::query
