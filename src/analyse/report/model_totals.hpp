// Sums over a network's layers. Fused nodes count with the node that they are part of.
#pragma once

#include "analyse/report/model_report.hpp"

namespace kernlap::analysis {

enum class ModelRows : std::uint8_t { layer, type, module };

/// The row of the layers that are in no module.
inline constexpr const char* kNoModule = "(no module)";

/// A row for each type of layer, the costliest first. A node with a body has only its own time.
Report by_type(const LayerReport& layers);

/// A row for each module, which includes the modules inside it. Those follow it, the costliest first. Numbered
/// siblings share a row. The rows that have no `parent` add up to the whole, as do all the rows' `self_ns`.
Report by_module(const LayerReport& layers);

Report model_rows(const LayerReport& layers, ModelRows by);

/// When decoding, the tokens' rows and then the prompt's, with a last column `phase`.
Table rows_of_all_phases(const ModelReport& model, ModelRows by);

}  // namespace kernlap::analysis
