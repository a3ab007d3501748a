#include "engine/ops/built_in.hpp"

namespace kernlap {

void ops::add_operator(Registry& registry, const std::string& type, const Operator& meaning, Implementation kernels) {
  registry.add(type, meaning);
  if (kernels.prepare) registry.add({type, Engine::opencl, DataType::float32}, std::move(kernels));
  if (!meaning.fold) return;
  const auto compute = [fold = meaning.fold](const Layer& layer, Scheduler&) { return fold(layer); };
  for (const DataType data : {DataType::float32, DataType::int64})
    registry.add({type, Engine::host, data}, {.compute = compute});
}

Registry Registry::built_in() {
  using namespace ops;
  Registry registry;
  for (const auto add :
       {add_cast, add_concat, add_constants, add_convolutions, add_elementwise, add_matrix_products, add_movements,
        add_normalisations, add_pools, add_prior_box, add_reductions, add_resize, add_views}) {
    add(registry);
  }
  return registry;
}

}  // namespace kernlap
