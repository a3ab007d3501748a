// What a network does in a run, before queues and buffers are chosen.
#pragma once

#include <unordered_map>

#include "engine/graph/schedule.hpp"
#include "engine/network/target.hpp"
#include "engine/passes/resolved.hpp"

namespace kernlap::network {

struct Recipe {
  /// What a Step::Memory stands for.
  struct Place {
    enum class Kind : std::uint8_t { input, constant, tensor, counters, fault_record, run_number };
    Kind kind;
    std::size_t index;  ///< Into the network's inputs, `constants`, `counters`, or the tensors of `flow`.
  };
  struct Launch {
    std::size_t program;
    std::string kernel;
    Range range;
    Step::Arguments arguments;
    bool is_built_in = false;
  };
  struct Call {
    std::vector<Step::Memory> memory;
    Step::Action action;
  };
  struct Work {
    std::string name;
    std::vector<std::variant<Launch, Call>> commands = {};
  };
  struct Source {
    std::string text;
    std::string first_user;
    Program program = {};
  };
  struct Output {
    Step::Memory memory;
    std::vector<std::size_t> after;  ///< The step that writes it, or those whose events it forwards.
  };

  std::vector<Work> steps;
  graph::Dataflow flow;
  std::vector<Place> places;
  std::vector<std::size_t> input_bytes;
  std::vector<Buffer> constants;
  std::size_t constant_bytes = 0;
  std::vector<std::size_t> counters;  ///< How many each set has.
  std::vector<Source> programs;
  std::vector<Output> outputs;

  struct Fault {
    std::string node;
    std::string message;  ///< With the node's name.
  };
  std::vector<Fault> faults;  ///< By code.
};

/// Writes down what implementations ask for, layer by layer, and uploads their constants.
class RecipeWriter final : private ops::KernelStep {
 public:
  /// It adds its constants' holders to `held`.
  RecipeWriter(Target& target, KernelForm form, const std::vector<Value>& inputs, graph::Memo::Held& held);

  using Chooser = std::function<std::size_t(const std::vector<Candidate>&)>;

  void add_view(const Layer& layer);
  const Recipe::Work& add_step(const passes::Op& layer, const std::function<void(Step&)>& prepare, Chooser chooser);
  Recipe finish(const passes::Resolved& stage) &&;

 private:
  const Layer& layer() const override { return *layer_; }
  const Device& device() const override { return target_.device; }
  KernelForm form() const override { return form_; }
  Memory read(const Value& value) override;
  Memory write(const Value& value) override;
  Memory scratch(std::size_t bytes) override;
  void launch(std::string source, std::string kernel, Range range, Arguments arguments) override;
  void execute(std::vector<Memory> memory, Action action) override;
  void choose(const std::vector<Candidate>& candidates) override;

  ops::Variation variation() const override { return layer_->variation; }
  Shape as_first_planned(std::string_view purpose, Shape sizes) override;
  void build_ahead(const std::function<void(Step&)>& prepare) override;
  Memory derived(std::string how, const std::vector<Tensor>& sources, const std::function<Tensor()>& make) override;
  ops::MatrixUnits matrix_units(ops::UnitWork work) override;
  Memory counters(std::size_t count) override;
  std::pair<Memory, Memory> fault_record() override;
  std::int32_t fault_code(const Layer& layer, std::string_view message) override;

  Memory place(Recipe::Place::Kind kind, std::size_t index);
  Memory upload(const Value& value);
  void check_size(std::size_t bytes) const;
  void check_memory(Memory memory) const;
  void collect_writers(const std::string& name, const passes::Resolved& stage, std::vector<std::size_t>& steps) const;

  Target& target_;
  const KernelForm form_;
  graph::Memo::Held& held_;
  const passes::Op* layer_ = nullptr;
  bool only_builds_ = false;
  Chooser chooser_;
  Recipe recipe_;
  std::unordered_map<std::string, Memory> named_;
  std::unordered_map<cl_mem, Memory> uploaded_;
  std::unordered_map<std::string, std::size_t> program_of_;
  std::vector<std::size_t> writer_of_;  ///< For each tensor.
};

}  // namespace kernlap::network
