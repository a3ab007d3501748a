#include "engine/passes/choose.hpp"

#include "engine/graph/layer.hpp"
#include "engine/ops/built_in.hpp"

namespace kernlap::passes {
namespace {

const std::vector<Entry>& entries_of(const Registry& registry) {
  return detail::RegistryContents::implementations(registry);
}

bool has_images(const Layer& layer) {
  return layer.has_input(0) && layer.shape(0).size() == 4 && layer.outputs.front().type.shape.size() == 4;
}

void put_in_layout(Layer& layer, Layout layout) {
  if (layout == Layout::row_major) return;
  for (Value* value : {&layer.inputs.front(), &layer.outputs.front()}) {
    const Shape old = value->type.shape;
    *value = {fmt::format("{} as NHWC for {}", value->name, layer.outputs.front().name),
              {value->type.data, {old[0], old[2], old[3], old[1]}}};
  }
}

bool has_type(const Layer& layer, const std::function<bool(DataType)>& is_such) {
  const auto matches = [&](const Value& value) { return value && is_such(value.type.data); };
  return std::ranges::any_of(layer.inputs, matches) || std::ranges::any_of(layer.outputs, matches);
}

const Entry* find_entry(const Layer& layer, Engine engine, const Registry& registry,
                        std::vector<std::string>& refusals) {
  if (!takes_stored_types(registry, layer.type) &&
      has_type(layer, [](DataType data) { return data != graph::widened(data); }))
    return nullptr;
  for (const Entry& entry : entries_of(registry)) {
    const auto& [key, implementation] = entry;
    if (key.type != layer.type || key.engine != engine || key.data != layer.outputs.front().type.data) continue;
    if (key.layout == Layout::channels_last && !has_images(layer)) continue;
    Layer seen = layer;
    put_in_layout(seen, key.layout);
    const std::string reason = implementation.validate ? implementation.validate(seen) : "";
    if (reason.empty()) return &entry;
    refusals.push_back(fmt::format("{} declines it: {}", key.text(), reason));
  }
  return nullptr;
}

/// Gives the layout that it wants.
Layout choose_for(Op& op, const Registry& registry, bool has_float64) {
  const auto take = [&](const Entry& entry) {
    op.engine = entry.first.engine;
    op.implementation = &entry.second;
    return entry.first.layout;
  };
  if (const Entry* entry =
          op.is_whole_node ? users_implementation(op, op.definition, registry, op.is_on_host) : nullptr)
    return take(*entry);
  std::vector<std::string> refusals;
  for (const Engine engine : {Engine::opencl, Engine::host}) {
    if (engine == Engine::opencl && op.is_on_host) continue;
    const std::size_t earlier_refusals = refusals.size();
    const Registry::Key plain{op.type, engine, op.outputs.front().type.data};
    if (const Entry* entry = op.is_whole_node ? find_entry(op, engine, registry, refusals) : nullptr)
      return take(*entry);
    op.engine = engine;
    if (engine == Engine::host && op.definition != nullptr && op.meaning->fold) return Layout::row_major;
    if (engine == Engine::opencl && op.definition != nullptr && op.definition->kernels.prepare) {
      const Implementation& kernels = op.definition->kernels;
      const bool lacks_type = !has_float64 && has_type(op, [](DataType data) { return data == DataType::float64; });
      const std::string reason = lacks_type         ? "the device has no float64"
                                 : kernels.validate ? kernels.validate(op)
                                                    : "";
      op.implementation = reason.empty() ? &kernels : nullptr;
      if (reason.empty()) return Layout::row_major;
      refusals.push_back(fmt::format("{} declines it: {}", plain.text(), reason));
    }
    if (refusals.size() == earlier_refusals) refusals.push_back(plain.text() + " is not registered");
  }
  throw Error(fmt::format("it has no implementation. {}", fmt::join(refusals, "; ")));
}

Op transposition(const Op& user, const char* suffix, const Value& from, const Value& to, const Shape& order,
                 Rows& rows) {
  const ops::Definition& definition = ops::definition_of(ops::definitions(), "Transpose");
  Op op{{user.name + suffix, definition.type, 1, {{"perm", order}}, {from}, {to}},
        &definition.meaning,
        &definition,
        0,
        user.variation};
  op.implementation = &definition.kernels;
  rows[op.name].type = op.type;
  return op;
}

}  // namespace

bool has_users_implementation(const Registry& registry, const std::string& type) {
  return std::ranges::any_of(entries_of(registry), [&](const Entry& entry) { return entry.first.type == type; });
}

bool takes_stored_types(const Registry& registry, const std::string& type) {
  return std::ranges::any_of(entries_of(registry), [&](const Entry& entry) {
    return entry.first.type == type && entry.first.data != graph::widened(entry.first.data);
  });
}

const Entry* users_implementation(const Layer& layer, const ops::Definition* definition, const Registry& registry,
                                  bool host_only) {
  if (definition == nullptr) return nullptr;
  std::vector<std::string> refusals;
  if (const Entry* entry = host_only ? nullptr : find_entry(layer, Engine::opencl, registry, refusals)) return entry;
  // Release 1.0 ran all but float32 on the host, so a user's implementation for it was the one that ran.
  const bool prefers_host = host_only || layer.outputs.front().type.data != DataType::float32;
  return prefers_host ? find_entry(layer, Engine::host, registry, refusals) : nullptr;
}

void choose_implementations(Resolved& stage, const Registry& registry, bool has_float64) {
  for (Op& op : std::exchange(stage.ops, {})) {
    if (op.meaning->is_view) {
      stage.ops.push_back(std::move(op));
      continue;
    }
    try {
      const Layout layout = choose_for(op, registry, has_float64);
      if (layout == Layout::row_major) {
        if (op.engine == Engine::opencl && op.implementation->formula)
          op.detail.formula = op.implementation->formula(op);
        op.takes_fused = op.engine == Engine::opencl && op.implementation->detail.takes_fused;
        stage.ops.push_back(op);
        continue;
      }
      Op inner = op;
      put_in_layout(inner, layout);
      stage.ops.push_back(
          transposition(op, " (to NHWC)", op.inputs.front(), inner.inputs.front(), {0, 2, 3, 1}, stage.rows));
      stage.ops.push_back(inner);
      stage.ops.push_back(
          transposition(op, " (from NHWC)", inner.outputs.front(), op.outputs.front(), {0, 3, 1, 2}, stage.rows));
    } catch (...) {
      graph::rethrow_for(op);
    }
  }
}

std::vector<Tensor> fold_on_host(const Layer& layer, const Operator& meaning) {
  std::vector<Tensor> results = meaning.fold(layer);
  for (std::size_t index = 0; index < std::min(results.size(), layer.outputs.size()); ++index) {
    if (graph::is_packed(results[index].type().data))
      results[index] = results[index].converted(layer.outputs[index].type.data);
  }
  graph::check_results(layer, results);
  return results;
}

}  // namespace kernlap::passes
