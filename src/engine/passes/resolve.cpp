#include "engine/passes/resolve.hpp"

#include <unordered_set>

#include "base/text.hpp"
#include "engine/ops/built_in.hpp"
#include "engine/passes/choose.hpp"
#include "engine/passes/node_types.hpp"
#include "engine/passes/support.hpp"

namespace kernlap::passes {
namespace {

using graph::Outline;
using ops::require;
using ops::Term;
using ops::Terms;
using ops::Variation;

constexpr std::size_t kMostPlannedNodes = 500'000;

/// Ends a plan early. It passes the handlers that put a node's name before an error.
struct Stop {
  std::exception_ptr cause;
};

std::vector<TensorType> types_of(const Terms& terms) {
  std::vector<TensorType> types;
  for (const Term& term : terms) {
    if (term && !term.is_sequence()) types.push_back(term.value().type);
  }
  return types;
}

class Resolver final : ops::Builder {
 public:
  Resolver(const Source& source, const graph::Given& given, graph::Memo& memo, const StageTaker& take)
      : Builder(ops::definitions()),
        source_(source),
        given_(given),
        memo_(memo),
        take_(take),
        variation_(variation_of(source.outline.graph)) {}

  void run() {
    stage_.inputs = graph::input_types(source_.outline.graph, given_, stage_.warnings);
    Terms inputs;
    for (const Value& input : stage_.inputs) {
      check_size(input);
      names_.insert(input.name);
      inputs.emplace_back(*static_cast<Builder*>(this), input);
    }
    const std::vector<std::string>& names = source_.outline.graph.outputs;
    for (const Term& output : run_graph(source_.outline, std::move(inputs), "")) {
      const std::string& name = names[stage_.outputs.size()];
      require(output && !output.is_sequence(),
              "the output '{}' is a sequence or an optional, and only tensors are supported", name);
      const auto maker = makers_.find(name);
      Visit visit{nullptr, maker != makers_.end() ? maker->second : name};
      visit.parts = SIZE_MAX / 2;  // Apart from the node's own.
      visit_ = &visit;
      stage_.outputs.push_back((source_.types == Types::widened ? output.cast(graph::widened(output.data()))
                                : is_halved_                    ? unhalved(output)
                                                                : output)
                                   .value());
    }
    finish_stage();
  }

 private:
  struct Frame {
    const Outline& outline;
    std::unordered_map<std::string, Term> terms = {};
  };
  /// The node that is being resolved.
  struct Visit {
    const Outline::Item* item = nullptr;
    std::string name;
    std::size_t parts = 0;
  };

  Term& term_named(const std::string& name) {
    for (auto frame = frames_.rbegin();; ++frame) {
      if (const auto found = (*frame)->terms.find(name); found != (*frame)->terms.end()) return found->second;
      const auto& constants = (*frame)->outline.graph.constants;
      if (const auto found = constants.find(name); found != constants.end()) {
        const Value value{fresh_name(name), found->second.type(), found->second};
        check_size(value);
        return (*frame)->terms[name] = Term(*this, value);
      }
    }
  }

  Terms run_graph(const Outline& outline, Terms inputs, const std::string& outer) {
    require(inputs.size() == outline.graph.inputs.size(), "its subgraph takes {} inputs, and is given {}",
            outline.graph.inputs.size(), inputs.size());
    Frame frame{outline};
    for (std::size_t index = 0; index < inputs.size(); ++index)
      frame.terms[outline.graph.inputs[index].name] = std::move(inputs[index]);
    frames_.push_back(&frame);
    for (const Outline::Item& item : outline.items) {
      require(++planned_ <= kMostPlannedNodes, "with its loops, a run has over {} nodes, which is the limit",
              kMostPlannedNodes);
      Visit visit{&item, inner_name(outer, item.node.name)};
      Row& row = stage_.rows[visit.name];
      row.type = item.node.type;
      row.within = outer;
      if (!item.is_needed) continue;
      Visit* const around = std::exchange(visit_, &visit);
      try {
        run_node(item.node, frame);
      } catch (const Stop&) {
        throw;
      } catch (...) {
        graph::rethrow_for({visit.name, item.node.type});
      }
      visit_ = around;
      for (const std::string& name : item.last_to_read) frame.terms.erase(name);
    }
    Terms outputs;
    for (const std::string& name : outline.graph.outputs)
      outputs.push_back(is_halved_ && !outer.empty() ? unhalved(term_named(name)) : term_named(name));
    frames_.pop_back();
    return outputs;
  }

  void run_node(const Node& node, Frame& frame) {
    const std::string& name = visit_->name;
    ops::Call call{{name, node.type, source_.outline.graph.opset, node.attributes}, this};
    restore_types(*visit_->item, [this](const std::string& tensor) -> Term& { return term_named(tensor); });
    stage_.rows[name].module = call.text(graph::kModuleAttribute, "");
    ++stage_.rows[name].runs;
    std::erase_if(call.attributes, [](const auto& entry) {
      return entry.first.starts_with(graph::kOwnPrefix) && entry.first != graph::kCapacityAttribute;
    });
    for (const std::string& input : node.inputs) call.terms.push_back(input.empty() ? Term() : term_named(input));
    for (const std::string& output : node.outputs)
      call.outputs.push_back({frame.outline.needed.contains(output) ? fresh_name(output) : ""});
    stage_.rows[name].inputs = types_of(call.terms);

    const bool passes_sequence = node.type == "Identity" && call.optional(0).is_sequence() && node.outputs.size() == 1;
    const Terms outputs = passes_sequence ? call.terms : evaluate_node(std::move(call));
    Terms wanted;
    for (std::size_t index = 0; index < node.outputs.size(); ++index) {
      if (!frame.outline.needed.contains(node.outputs[index])) continue;
      wanted.push_back(frame.terms[node.outputs[index]] = outputs[index]);
      if (frames_.size() == 1) makers_[node.outputs[index]] = name;
    }
    stage_.rows[name].outputs = types_of(wanted);
  }

  Terms evaluate_node(ops::Call call) {
    const Operator& meaning = *source_.registry.find(call.type);
    const ops::Definition* definition = ops::definition_behind(call.type, meaning);
    if (is_halved_ && definition != nullptr) halve(call, *definition);
    const bool has_users = has_users_implementation(source_.registry, call.type);
    if (definition == nullptr && !takes_stored_types(source_.registry, call.type)) {
      for (Term& term : call.terms) term = term ? term.cast(graph::widened(term.data())) : term;
    }
    const bool is_users = definition != nullptr && definition->lower && has_users &&
                          users_implementation(infer(call, meaning), definition, source_.registry,
                                               source_.on_host.contains(call.name)) != nullptr;
    return evaluate(std::move(call), meaning, definition, !is_users);
  }

  void emit(Layer layer, const Operator& meaning, const ops::Definition* definition, const Terms& outputs) override {
    const auto is_known = [](const Value& value) { return !value || value.constant; };
    if (std::ranges::all_of(layer.outputs, is_known)) {
      for (const Value& input : layer.inputs) {
        if (!is_known(input)) stage_.shaped_by[layer.outputs.front().name].push_back(input.name);
      }
      return;
    }
    Op& op = stage_.ops.emplace_back(Op{std::move(layer), &meaning, definition, visit_->parts++, variation_});
    op.is_whole_node = !op.name.empty();
    op.name = visit_->name;
    op.is_on_host = source_.on_host.contains(op.name);
    op.is_plain = definition != nullptr && !op.is_on_host &&
                  !(op.is_whole_node && has_users_implementation(source_.registry, op.type));
    for (const Term& output : outputs) {
      if (output) made_.emplace_back(output.shared_value());
    }
  }

  std::string fresh_name(const std::string& hint) override {
    std::string name = hint;
    while (name.empty() || !names_.insert(name).second)
      name = fmt::format("{}#{}", hint.empty() ? visit_->name : hint, ++renamed_);
    return name;
  }

  void check_size(const Value& value) const override {
    require(value.type.bytes() <= source_.limits.tensor,
            "the tensor '{}' ({}) is too large for the device: it needs {}, and a buffer may have {}", value.name,
            value.type.text(), format_bytes(static_cast<double>(value.type.bytes())),
            format_bytes(static_cast<double>(source_.limits.tensor)));
  }

  std::vector<Tensor> fold(const Layer& layer, const Operator& meaning) override {
    constexpr std::size_t kFewestBytesToShare = 512;
    std::size_t bytes = 0;
    std::string how = fmt::format("{}-{}{}", layer.type, layer.opset, graph::attributes_text(layer));
    for (const Value& output : layer.outputs) {
      bytes += output.type.bytes();
      how += fmt::format(" {} {}", bool(output), output.type.text());
    }
    require((folded_bytes_ += bytes) <= source_.limits.total,
            "the model is too large for the device: its constants pass the {} that it has",
            format_bytes(static_cast<double>(source_.limits.total)));
    const auto is_tensor = [](const auto& entry) { return std::holds_alternative<Tensor>(entry.second); };
    if (bytes <= kFewestBytesToShare || std::ranges::any_of(layer.attributes, is_tensor)) return meaning.fold(layer);
    std::vector<Tensor> sources;
    sources.reserve(layer.inputs.size());
    for (const Value& input : layer.inputs) sources.push_back(input.constant.value_or(Tensor()));
    return memo_.get(std::move(how), sources, stage_.held, [&] { return meaning.fold(layer); });
  }

  Tensor known(const Term& term) override {
    std::set<std::string> sources{term.value().name};
    const std::vector<const Op*> path = sources_of(stage_.ops, sources);
    const auto is_cheap = [](const Op* op) {
      return op->meaning->is_view ||
             (op->meaning->fold && (op->definition == nullptr || !op->definition->is_always_run));
    };
    const auto is_on_device = [&](const Value& input) {
      return sources.contains(input.name) && (input.type.count() > kMostDecidingElements ||
                                              (given_.may_lack_values && !given_.values.contains(input.name)));
    };
    if (!is_first_stage_ || !std::ranges::all_of(path, is_cheap) || std::ranges::any_of(stage_.inputs, is_on_device))
      return observed(term);

    std::map<std::string, Tensor> contents;
    for (Value& input : stage_.inputs) {
      if (!sources.contains(input.name)) continue;
      require(given_.values.contains(input.name),
              "the input '{0}' decides a shape, so its contents are needed to compile. Give them with --input "
              "{0}=FILE.npy or CompileOptions::values",
              input.name);
      input.constant = contents[input.name] = given_.values.at(input.name);
    }
    for (const Op* op : path) work_out(*op, contents);
    return *(term.shared_value()->constant = contents.at(term.value().name));
  }

  static void work_out(Op op, std::map<std::string, Tensor>& contents) try {
    for (Value& input : op.inputs) {
      if (input && !input.constant) input.constant = contents.at(input.name).reshaped(input.type.shape);
    }
    const std::vector<Tensor> results =
        op.meaning->is_view ? std::vector{Tensor::of_bytes(op.outputs.front().type, op.known(0).bytes())}
                            : fold_on_host(op, *op.meaning);
    for (std::size_t index = 0; index < std::min(results.size(), op.outputs.size()); ++index)
      contents[op.outputs[index].name] = results[index];
  } catch (...) {
    graph::rethrow_for(op);
  }

  Tensor observed(const Term& term) override {
    for (const std::weak_ptr<Value>& made : std::exchange(made_, {})) {
      if (const auto value = made.lock(); value && !value->constant) stage_.outputs.push_back(*value);
    }
    stage_.outputs.push_back(term.value());
    stage_.asker = visit_->name;
    const std::optional<Tensor> contents = finish_stage();
    if (!contents) throw Stop();
    // A choice of branch is no size.
    if (term.data() != DataType::boolean) variation_ = Variation::any, has_observed_sizes_ = true;
    return *(term.shared_value()->constant = contents);
  }

  Terms run_subgraph(const std::string& attribute, Terms inputs, bool repeats) override {
    const auto found = visit_->item->subgraphs.find(attribute);
    require(found != visit_->item->subgraphs.end(), "the attribute '{}' must be a graph", attribute);
    stage_.rows[visit_->name].status = LayerInfo::Status::executed;
    const Variation before = std::exchange(variation_, repeats ? Variation::any : variation_);
    Terms outputs = run_graph(*found->second, std::move(inputs), visit_->name);
    if (!has_observed_sizes_) variation_ = before;
    return outputs;
  }

  Term state(const std::string& name, const TensorType& type) override {
    const Value value{fresh_name(name), type};
    check_size(value);
    states_.insert(value.name);
    return {*this, value};
  }

  std::optional<Tensor> finish_stage() {
    Resolved stage = std::exchange(stage_, {});
    is_first_stage_ = false;
    stage.prune();
    std::unordered_set<std::string> provided;
    for (const Value& input : stage.inputs) provided.insert(input.name);
    const auto provide = [&](const Value& value) {
      if (!value || value.constant || !provided.insert(value.name).second) return;
      stage.inputs.push_back(value);
      if (states_.contains(value.name)) stage.states.insert(value.name);
    };
    for (const Op& op : stage.ops) {
      std::ranges::for_each(op.inputs, provide);
      for (const Value& output : op.outputs) provided.insert(output.name);
    }
    std::ranges::for_each(stage.outputs, provide);
    try {
      return take_(std::move(stage));
    } catch (...) {
      throw Stop{std::current_exception()};
    }
  }

  const Source& source_;
  const graph::Given& given_;
  graph::Memo& memo_;
  const StageTaker& take_;
  const bool is_halved_ = is_halved(source_.outline.graph, source_.outline.items);

  std::vector<Frame*> frames_;
  Visit* visit_ = nullptr;
  Variation variation_;
  bool has_observed_sizes_ = false;
  std::unordered_set<std::string> names_;
  std::unordered_set<std::string> states_;
  std::unordered_map<std::string, std::string> makers_;  ///< For each of the graph's own tensors, its node.
  std::size_t renamed_ = 0;
  std::size_t planned_ = 0;
  std::size_t folded_bytes_ = 0;

  Resolved stage_;
  bool is_first_stage_ = true;
  std::vector<std::weak_ptr<Value>> made_;  ///< In this stage. Those that still have a Term may be needed later.
};

}  // namespace

Variation variation_of(const Graph& graph) {
  Variation variation = Variation::none;
  for (const Graph::Input& input : graph.inputs) {
    if (!input.dimensions) return Variation::any;
    for (std::size_t axis = 0; axis < input.dimensions->size(); ++axis) {
      if (!(*input.dimensions)[axis].size)
        variation = std::max(variation, axis == 0 ? Variation::batch : Variation::any);
    }
  }
  return variation;
}

void resolve(const Source& source, const graph::Given& given, graph::Memo& memo, const StageTaker& take) {
  try {
    Resolver(source, given, memo, take).run();
  } catch (const Stop& stop) {
    if (stop.cause) std::rethrow_exception(stop.cause);
  }
}

}  // namespace kernlap::passes
