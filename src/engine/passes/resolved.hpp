// What the passes work on: a stretch of a run, whose shapes are all known.
#pragma once

#include <set>

#include "engine/graph/memo.hpp"
#include "engine/kernels/kernel_step.hpp"
#include "engine/registry/definition.hpp"

namespace kernlap::passes {

/// A node, or one of the parts that it was lowered to. Either way, it has the node's name.
struct Op : Layer {
  const Operator* meaning = nullptr;
  const ops::Definition* definition = nullptr;  ///< Null for a user's operator.
  std::size_t part = 0;                         ///< Tells it from the others of its node.
  ops::Variation variation = ops::Variation::none;
  bool is_whole_node = false;  ///< So a user's implementation may take it.
  bool is_on_host = false;     ///< By request.
  bool is_plain = true;        ///< Nobody cares how it runs, so a pattern may take it.

  // Once they are chosen. A view has no implementation, and nor has a built-in operator that runs its fold.
  Engine engine = Engine::opencl;
  const Implementation* implementation = nullptr;
  bool takes_fused = false;

  bool is_built_in() const { return definition != nullptr && implementation == &definition->kernels; }
};

/// What became of a node in one stage. Its operations and bytes cover all its runs.
struct Row : LayerInfo {
  std::string module = {};
  std::string within = {};  ///< The node whose subgraph it is in.
  std::size_t runs = 0;
  bool has_commands = false;
  bool depends_on_data = false;  ///< So its operations and bytes are not known.
};

/// In the order in which they were first named.
class Rows {
 public:
  Row& operator[](const std::string& name) {
    const auto [entry, is_new] = positions_.emplace(name, all_.size());
    return is_new ? all_.emplace_back(Row{{name}}) : all_[entry->second];
  }
  const std::vector<Row>& all() const { return all_; }

  /// Says where a node's work went, unless it turns out to run something itself.
  void note_fused(const std::string& name, const std::string& into);
  /// Takes in a later stage's.
  void add(const Rows& later);
  /// Leads each fused node to the one that really runs.
  void follow_fusions();

 private:
  std::vector<Row> all_;
  std::unordered_map<std::string, std::size_t> positions_;
};

/// A run has several stages if what it does depends on data. Each but the last ends by reading one tensor back.
struct Resolved {
  /// The first stage has the graph's first, with the contents of those that decided a shape. The rest are states, or
  /// come from earlier stages.
  std::vector<Value> inputs;
  std::set<std::string> states;
  /// The graph's in the last stage. Otherwise what later stages may need, and last the tensor that is read back.
  std::vector<Value> outputs;
  std::optional<std::string> asker;  ///< The node that needs that tensor.

  std::vector<Op> ops;  ///< In order.
  Rows rows;
  /// For each tensor that was worked out from the shapes of others, as prior boxes are: those others.
  std::map<std::string, std::vector<std::string>> shaped_by;
  std::vector<std::string> warnings;
  graph::Memo::Held held;

  /// Drops the ops that no output comes from.
  void prune();
  /// Drops those that a pass has merged into others, and left without outputs.
  void erase_merged() {
    std::erase_if(ops, [](const Op& op) { return op.outputs.empty(); });
  }
};

/// The ops that `tensors` come from, in order. Adds what they read to `tensors`.
std::vector<const Op*> sources_of(const std::vector<Op>& ops, std::set<std::string>& tensors);

/// The positions of the ops that read each tensor. The outputs are read from beyond the last op.
class Readers {
 public:
  explicit Readers(const Resolved& stage);

  const std::set<std::size_t>& of(const Value& value) { return readers_[value.name]; }

 private:
  std::unordered_map<std::string, std::set<std::size_t>> readers_;
};

}  // namespace kernlap::passes
