// What a network does for one set of input shapes.
#pragma once

#include "engine/network/executor.hpp"

namespace kernlap::network {

/// An input as it is bound.
struct Bound {
  TensorType type;
  Buffer buffer = {};
  std::optional<Tensor> contents = {};  ///< If it came from the host, and is small enough to decide a shape.
};

/// What a run is, once all its stages have been enqueued.
struct Started {
  std::vector<Run::Output> outputs;  ///< Without their names.
  Event done;
  std::vector<std::shared_ptr<const Compiled>> stages;
  std::shared_ptr<const void> keeps_outputs;
  std::shared_ptr<const void> keeps_executor = {};  ///< Until it is done, if it has calls.

  passes::Rows rows() const;
};

/// A network as it was compiled, which its clones share.
struct Description {
  std::shared_ptr<const Compiled> compiled;
  std::vector<Value> inputs = {};
  std::vector<Value> outputs = {};
  std::vector<LayerInfo> layers = {};
};

/// All that a network's plans have in common.
struct Workshop {
  std::shared_ptr<Target> target;
  std::shared_ptr<const Planner> planner;  ///< Null if nothing can need another plan.
  std::shared_ptr<Lane> lane = {};

  /// Thread-safe. It is the same buffer whenever it is asked for.
  Buffer state(const Value& value);

  std::mutex states_mutex = {};
  std::map<std::pair<std::string, std::size_t>, Buffer> states = {};
};

/// A compiled stage with its buffers, and the stages that have followed it so far.
class Stage {
 public:
  Stage(std::shared_ptr<const Compiled> stage, std::unique_ptr<Executor> its_executor)
      : compiled(std::move(stage)), executor(std::move(its_executor)) {}
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage() { forget_followers(); }

  /// Thread-safe. It adds the states, and buffers for the outputs that no run and no caller holds.
  std::shared_ptr<const Bindings> bind(std::vector<Buffer> inputs, Workshop& workshop);
  /// With no events yet.
  std::vector<Run::Output> outputs(const Bindings& bindings) const;
  /// Whether this is the first time that its layers run inside that scope of a recording.
  bool is_undescribed_in(std::uint64_t scope);
  void forget_followers();

  const std::shared_ptr<const Compiled> compiled;
  const std::unique_ptr<Executor> executor;
  std::map<std::string, std::shared_ptr<Stage>> followers;  ///< By the bytes that were read back.

 private:
  std::mutex mutex_;
  std::deque<std::shared_ptr<const std::vector<Buffer>>> spare_outputs_;
  std::set<std::uint64_t> described_;
};

struct Plan {
  std::shared_ptr<Stage> first;
  std::size_t later_bytes = 0;  ///< Of the stages that follow it.

  bool suits(const std::vector<Bound>& inputs) const;
};

graph::Given given_by(const Graph& graph, const std::vector<Bound>& inputs);

/// Runs a plan whose first stage has an asker, waiting for each stage but the last, and planning those that are new.
/// Throws Error if one of those fails.
Started run_in_stages(Plan& plan, Workshop& workshop, const std::vector<Bound>& inputs, std::uint64_t scope);

}  // namespace kernlap::network
