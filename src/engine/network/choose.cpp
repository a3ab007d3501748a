#include "engine/network/choose.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/graph/layer.hpp"

namespace kernlap::network {
namespace {

const Shape kToChannelsLast{0, 2, 3, 1};
const Shape kFromChannelsLast{0, 3, 1, 2};

bool has_images(const Layer& layer) {
  return layer.has_input(0) && layer.shape(0).size() == 4 && layer.outputs.front().type.shape.size() == 4;
}

Layer in_layout(Layer layer, Layout layout) {
  if (layout == Layout::row_major) return layer;
  for (Value* value : {&layer.inputs.front(), &layer.outputs.front()}) {
    const Shape old = value->type.shape;
    *value = {fmt::format("{} as NHWC for {}", value->name, layer.name),
              {value->type.data, {old[0], old[2], old[3], old[1]}}};
  }
  return layer;
}

const Entry& find_entry(const Layer& layer, const Registry& registry, bool host_only) {
  std::vector<std::string> refusals;
  for (const Engine engine : {Engine::opencl, Engine::host}) {
    if (engine == Engine::opencl && host_only) continue;
    const std::size_t earlier_refusals = refusals.size();
    const Registry::Key plain{layer.type, engine, layer.outputs.front().type.data};
    for (const Entry& entry : detail::RegistryContents::implementations(registry)) {
      const auto& [key, implementation] = entry;
      if (key.type != plain.type || key.engine != engine || key.data != plain.data) continue;
      if (key.layout == Layout::channels_last && !has_images(layer)) continue;
      const std::string reason = implementation.validate ? implementation.validate(in_layout(layer, key.layout)) : "";
      if (reason.empty()) return entry;
      refusals.push_back(fmt::format("{} declines it: {}", key.text(), reason));
    }
    if (refusals.size() == earlier_refusals) refusals.push_back(plain.text() + " is not registered");
  }
  throw Error(fmt::format("it has no implementation. {}", fmt::join(refusals, "; ")));
}

}  // namespace

Choices choose_implementations(graph::Resolved& graph, const Registry& registry, const std::set<std::string>& on_host) {
  Choices choices;
  std::vector<Layer> layers;
  const auto add_transpose = [&](std::string name, const Value& from, const Value& to, const Shape& order) {
    const Layer& added = layers.emplace_back(Layer{std::move(name), "Transpose", 1, {{"perm", order}}, {from}, {to}});
    choices[added.name] = &find_entry(added, registry, false);
  };
  for (Layer& layer : graph.layers) {
    if (registry.find(layer.type)->is_view) {
      layers.push_back(std::move(layer));
      continue;
    }
    try {
      const auto& [key, implementation] =
          *(choices[layer.name] = &find_entry(layer, registry, on_host.contains(layer.name)));
      if (key.layout == Layout::row_major) {
        if (key.engine == Engine::opencl && implementation.formula)
          layer.detail.formula = implementation.formula(layer);
        layers.push_back(layer);
        continue;
      }
      const Layer inner = in_layout(layer, key.layout);
      add_transpose(layer.name + " (to NHWC)", layer.inputs.front(), inner.inputs.front(), kToChannelsLast);
      layers.push_back(inner);
      add_transpose(layer.name + " (from NHWC)", inner.outputs.front(), layer.outputs.front(), kFromChannelsLast);
    } catch (...) {
      graph::rethrow_for(layer);
    }
  }
  graph.layers = std::move(layers);
  return choices;
}

}  // namespace kernlap::network
