#include "analyse/report/layer_folding.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace kernlap::analysis {
namespace {

/// A transformer's block has up to 150 layers when nothing is fused.
constexpr std::size_t kLongestBlock = 256;
/// A block's heading takes a line itself, and three equal layers in a row are more often chance than design.
constexpr std::size_t kLeastRowsSaved = 4;
constexpr std::size_t kLeastLayersInModule = 3;

/// A layer's module as far as its first "*", or nothing if it has none.
ModulePath repeated_part(const FoldedLayer& layer) {
  const auto star = std::ranges::find_if(layer.module, [](const std::string& part) { return part.ends_with('*'); });
  return star != layer.module.end() ? ModulePath(layer.module.begin(), star + 1) : ModulePath();
}

class LayerFolder {
 public:
  explicit LayerFolder(const LayerReport& layers);

  std::vector<FoldedBlock> fold_network() const { return fold(top_level_); }

 private:
  std::vector<FoldedBlock> fold(const std::vector<std::size_t>& rows) const;
  std::vector<FoldedLayer> fold_by_module(const std::vector<std::size_t>& rows) const;
  std::vector<FoldedBlock> fold_by_order(std::vector<FoldedLayer> layers) const;
  std::vector<FoldedBlock> gather_modules(std::vector<FoldedBlock> blocks) const;
  void add_copies(FoldedLayer& layer, std::span<const std::size_t> rows) const;

  const std::vector<LayerReport::Node>& nodes_;
  std::vector<std::size_t> top_level_;
  // For each row.
  std::vector<std::vector<std::size_t>> bodies_;
  std::vector<std::vector<std::size_t>> fused_;
  std::vector<std::size_t> kinds_;  ///< Equal for the layers that one row could describe.
};

LayerFolder::LayerFolder(const LayerReport& layers)
    : nodes_(layers.nodes), bodies_(nodes_.size()), fused_(nodes_.size()), kinds_(nodes_.size()) {
  std::map<Cell, std::size_t> named;
  for (std::size_t row = 0; row < nodes_.size(); ++row) {
    if (!nodes_[row].is_layer) continue;
    named.emplace(layers.cell(row, "name"), row);
    (nodes_[row].outer ? bodies_[*nodes_[row].outer] : top_level_).push_back(row);
  }
  for (std::size_t row = 0; row < nodes_.size(); ++row) {
    const auto layer = named.find(layers.cell(row, "fused_into"));
    if (layer != named.end()) fused_[layer->second].push_back(row);
  }
  std::map<std::pair<ModulePath, std::vector<Cell>>, std::size_t> kinds;
  for (std::size_t row = 0; row < nodes_.size(); ++row) {
    if (!nodes_[row].is_layer) continue;
    std::vector<Cell> traits;
    for (const char* key : {"type", "engine", "kernel", "inputs", "outputs", "runs"})
      traits.push_back(layers.cell(row, key));
    for (const std::size_t fused : fused_[row]) traits.push_back(layers.cell(fused, "type"));
    kinds_[row] = kinds.try_emplace({without_numbers(nodes_[row].module), traits}, kinds.size()).first->second;
  }
}

void LayerFolder::add_copies(FoldedLayer& layer, std::span<const std::size_t> rows) const {
  for (const std::size_t row : rows) {
    layer.rows.push_back(row);
    widen_pattern(layer.module, nodes_[row].module);
  }
}

/// The third layer of some kind in one module goes with the third of that kind in each of its siblings.
std::vector<FoldedLayer> LayerFolder::fold_by_module(const std::vector<std::size_t>& rows) const {
  std::vector<FoldedLayer> layers;
  std::map<std::tuple<std::optional<std::size_t>, ModulePath, std::size_t, std::string_view>, std::size_t> seen;
  std::map<std::tuple<std::size_t, std::string_view, std::size_t>, std::size_t> places;
  for (const std::size_t& row : rows) {
    const LayerReport::Node& node = nodes_[row];
    const std::string_view name = without_number(node.own_name);
    const std::size_t ordinal = seen[{node.outer, node.module, kinds_[row], name}]++;
    const auto [place, is_new] = places.try_emplace({kinds_[row], name, ordinal}, layers.size());
    if (is_new) layers.push_back({.module = node.module, .fused = fused_[row]});
    add_copies(layers[place->second], {&row, 1});
  }
  return layers;
}

/// Folds runs of layers that follow one another at once, for the networks that name no modules.
std::vector<FoldedBlock> LayerFolder::fold_by_order(std::vector<FoldedLayer> layers) const {
  const auto are_alike = [&](const FoldedLayer& a, const FoldedLayer& b) {
    return kinds_[a.rows.front()] == kinds_[b.rows.front()] && a.rows.size() == b.rows.size() && a.module == b.module;
  };
  std::vector<FoldedBlock> blocks;
  for (std::span rest(layers); !rest.empty();) {
    std::size_t period = 1;
    std::size_t saved = 0;
    for (std::size_t trial = 1; trial <= std::min(kLongestBlock, rest.size() / 2); ++trial) {
      const std::size_t alike = std::ranges::mismatch(rest, rest.subspan(trial), are_alike).in1 - rest.begin();
      const std::size_t whole = alike - alike % trial;
      if (whole >= kLeastRowsSaved && whole > saved) std::tie(period, saved) = std::pair(trial, whole);
    }
    for (std::size_t index = period; index < period + saved; ++index)
      add_copies(rest[index % period], rest[index].rows);
    // Layers of a repeated module go under that module's heading.
    const bool is_block = period > 1 && repeated_part(rest.front()).empty();
    if (is_block) blocks.push_back({.copies = rest.front().rows.size()});
    for (FoldedLayer& layer : rest.first(period)) {
      if (!is_block) blocks.emplace_back();
      blocks.back().layers.push_back(std::move(layer));
    }
    rest = rest.subspan(period + saved);
  }
  return blocks;
}

std::vector<FoldedBlock> LayerFolder::gather_modules(std::vector<FoldedBlock> blocks) const {
  struct Module {
    std::size_t layers = 0;
    std::set<ModulePath> copies;
    std::optional<std::size_t> position;
  };
  std::map<ModulePath, Module> modules;
  const auto path_of = [](const FoldedBlock& block) { return repeated_part(block.layers.front()); };
  for (const FoldedBlock& block : blocks) ++modules[path_of(block)].layers;
  std::vector<FoldedBlock> gathered;
  for (FoldedBlock& block : blocks) {
    const ModulePath path = path_of(block);
    Module& module = modules[path];
    if (path.empty() || module.layers < kLeastLayersInModule) {
      gathered.push_back(std::move(block));
      continue;
    }
    if (!module.position) {
      module.position = gathered.size();
      gathered.push_back({.module = path});
    }
    for (const std::size_t row : block.layers.front().rows)
      module.copies.emplace(nodes_[row].module.begin(), nodes_[row].module.begin() + std::ssize(path));
    gathered[*module.position].copies = module.copies.size();
    gathered[*module.position].layers.push_back(std::move(block.layers.front()));
  }
  // The first copy is the one that most often differs, so the last gives the order.
  for (FoldedBlock& block : gathered)
    std::ranges::stable_sort(block.layers, {}, [](const FoldedLayer& layer) { return layer.rows.back(); });
  return gathered;
}

std::vector<FoldedBlock> LayerFolder::fold(const std::vector<std::size_t>& rows) const {
  std::vector<FoldedBlock> blocks = gather_modules(fold_by_order(fold_by_module(rows)));
  for (FoldedBlock& block : blocks) {
    for (FoldedLayer& layer : block.layers) {
      std::vector<std::size_t> body;
      for (const std::size_t row : layer.rows) body.insert(body.end(), bodies_[row].begin(), bodies_[row].end());
      if (!body.empty()) layer.body = fold(body);
    }
  }
  return blocks;
}

}  // namespace

std::vector<FoldedBlock> fold_layers(const LayerReport& layers) { return LayerFolder(layers).fold_network(); }

}  // namespace kernlap::analysis
