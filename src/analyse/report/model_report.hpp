#pragma once

#include <span>

#include "analyse/report/module_path.hpp"
#include "analyse/table/table.hpp"
#include "analyse/timeline/timeline.hpp"

namespace kernlap::analysis {

/// A row for each of a network's nodes, in its order. No row's times include another's.
struct LayerReport : Report {
  struct Node {
    ModulePath module;
    std::string own_name;  ///< Without the module or the outer node.
    /// The row of the node in whose body it is, which is an earlier one.
    std::optional<std::size_t> outer;
    bool has_body = false;
    bool is_layer = false;  ///< Neither fused nor optimised out.
  };
  std::vector<Node> nodes;  ///< For each row.
  std::string period;       ///< What the times are for, such as "each inference".

  const Cell& figure(std::string_view key) const;
  const Cell& cell(std::size_t row, std::string_view key) const { return table.rows[row][table.column(key)]; }
  /// Unknown if any of the rows' cells is.
  Cell sum(std::span<const std::size_t> rows, std::string_view key) const;
};

struct Decoding {
  std::vector<std::int64_t> tokens;
  Cell tokens_per_second;
  std::optional<LayerReport> prompt;  ///< Its figures include "length".
};

/// When decoding, an inference is one token.
struct ModelReport : LayerReport {
  std::vector<std::string> warnings;
  std::optional<Decoding> decoding;
  std::string precision = "float32";
  Cell deviation = {};  ///< Of the outputs from float32's, if the precision is another. Unknown if it is not finite.
};

/// Empty unless `kernlap model` wrote the trace.
std::optional<ModelReport> model_report(const timeline::Timeline& timeline);

/// Unknown unless both are numbers, and the divisor is positive.
Cell quotient(const Cell& amount, const Cell& divisor, double factor = 1);

}  // namespace kernlap::analysis
