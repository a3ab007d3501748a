// Finds the blocks that a network repeats, so that each can be shown once.
#pragma once

#include "analyse/report/model_report.hpp"

namespace kernlap::analysis {

struct FoldedBlock;

/// Layers of one type, kernel and shapes, at the same place of repeated blocks.
struct FoldedLayer {
  std::vector<std::size_t> rows;   ///< One for each copy.
  ModulePath module;               ///< With "*" for the numbers in which the copies differ.
  std::vector<std::size_t> fused;  ///< The rows of the nodes that are fused into the first copy.
  std::vector<FoldedBlock> body;   ///< Of an If, Loop or Scan.
};

/// Consecutive layers, or those of a module, with the number of times that the network has them.
struct FoldedBlock {
  ModulePath module;       ///< What its layers' modules begin with. Empty if only their order shows the repeat.
  std::size_t copies = 0;  ///< 0 if this is no block, but one layer that stands by itself.
  std::vector<FoldedLayer> layers;
};

/// Each row that is a layer is in the result once. Blocks stand where their first layer does.
std::vector<FoldedBlock> fold_layers(const LayerReport& layers);

}  // namespace kernlap::analysis
