#include "engine/network/unit_check.hpp"

#include <future>
#include <random>

#include "base/disk_cache.hpp"
#include "base/status.hpp"
#include "engine/kernels/shapes.hpp"
#include "engine/network/executor.hpp"
#include "engine/network/programs.hpp"
#include "engine/network/tuner.hpp"
#include "engine/units/instructions.hpp"
#include "kernlap/scope.hpp"
#include "record/capture/library_interface.hpp"
#include "runtime/cl/program_cache.hpp"

namespace kernlap::network {
namespace {

using ops::MatrixUnits;
using ops::UnitWork;

std::string key_of(const Device& device, MatrixUnits units, UnitWork work) {
  return fmt::format("{}\n" KERNLAP_VERSION "\n{} {}", identity_of(device), ops::units_name(units, work),
                     static_cast<int>(work));
}

Tensor random_tensor(const TensorType& type) {
  std::minstd_rand random(type.count());
  std::vector<float> values(type.count());
  for (float& value : values) value = static_cast<float>(random() % 256);
  for (float& value : values)
    value = (value - (type.data == DataType::uint8 ? 0.0F : 128.0F)) / (graph::is_real(type.data) ? 64.0F : 1.0F);
  return graph::tensor_from(type, values);
}

/// Its sizes fill no whole tile, and it takes more steps than there are stages. With an open size, tiles have all
/// their stages, which older drivers cannot build.
Graph sample_of(UnitWork work) {
  Graph graph;
  const auto weights = [&](const char* name, const TensorType& type) { return graph.data(name, random_tensor(type)); };
  const auto finish = [&](const char* type, std::vector<std::string> operands, Attributes attributes = {}) {
    graph.outputs = {graph.add(type, "check", std::move(operands), std::move(attributes))};
    return graph;
  };
  constexpr DataType kHalf = DataType::float16;
  if (work == UnitWork::chains) {
    // Each layer reads what other groups have just written, in buffers that were read before.
    std::string last = graph.input("x", {96, 96});
    for (int layer = 0; layer < 12; ++layer) {
      const std::string turned = graph.add("Transpose", fmt::format("turn{}", layer), {last});
      last = graph.add("Sub", fmt::format("mix{}", layer),
                       {turned, graph.add("Abs", fmt::format("abs{}", layer), {last})});
    }
    return finish("Transpose", {last});
  }
  if (work == UnitWork::bytes)
    return finish("MatMulInteger",
                  {graph.input("x", {"rows", 1168}, DataType::uint8), weights("w", {DataType::int8, {1168, 24}})});
  if (work == UnitWork::halves)
    return finish("Conv", {graph.input("x", {"images", 72, 4, 5}, kHalf), weights("w", {kHalf, {24, 72, 3, 3}})},
                  {{"pads", Shape{1, 1, 1, 1}}});
  return finish("Attention", {graph.input("x", {1, 1, 20, 24}, kHalf), weights("k", {kHalf, {1, 1, 70, 24}}),
                              weights("v", {kHalf, {1, 1, 70, 16}})});
}

Tensor result_of(UnitWork work, const Device& device, MatrixUnits units) {
  const Graph graph = sample_of(work);
  const Scope scope("(check of matrix units)");
  const auto target = std::make_shared<Target>(device, KernelForm::gpu, units);
  const Planner planner(graph, target, {}, Registry::built_in(), Types::stored);
  Shape shape;
  for (const Dimension& dimension : *graph.inputs.front().dimensions) shape.push_back(dimension.size.value_or(5));
  const std::map<std::string, Shape> shapes{{"x", shape}};
  const Compiled compiled = planner.compile_first({.shapes = shapes});
  if (!compiled.warnings.empty()) throw Error(compiled.warnings.front());
  Executor executor(compiled, *target, std::make_shared<Lane>(device, 1, false));
  const Tensor input = random_tensor(compiled.inputs.front().type);
  const auto bindings =
      std::make_shared<const Bindings>(Bindings{{device.allocate(input.bytes().size(), input.bytes().data())},
                                                std::make_shared<const std::vector<Buffer>>(executor.allocate_kept())});
  for (int run = 0; run < 2; ++run) executor.start(bindings).back().wait();  // Counters last from run to run.
  if (work == UnitWork::chains && units != MatrixUnits::none)
    ops::require(!target->linked.empty() && !capture::is_recording(), "no chain was run.");
  const TensorType& type = compiled.outputs.front().type;
  std::vector<std::byte> bytes(type.bytes());
  Queue(device).read(executor.buffer(compiled.recipe.outputs.front().memory, *bindings), bytes).wait();
  return graph::tensor_owning(type, std::move(bytes));
}

/// A kernel that faults leaves its whole context unusable.
Device with_own_context(const Device& device) {
  cl_int status = CL_SUCCESS;
  cl_device_id id = device.get();
  const auto context = Handle<cl_context>::adopt(clCreateContext(nullptr, 1, &id, nullptr, nullptr, &status));
  check_status(status, "create a context");
  return Device::retain(context.get(), id);
}

}  // namespace

bool have_passed(const Device& device, MatrixUnits units, UnitWork work) {
  return read_cached("units", key_of(device, units, work)).has_value();
}

std::string check_units(const Device& device, MatrixUnits units, UnitWork work) try {
  if (have_passed(device, units, work)) return {};
  const Device own = with_own_context(device);
  auto reference = std::async(is_real_gpu(device) ? std::launch::async : std::launch::deferred, result_of, work, own,
                              MatrixUnits::none);
  const Tensor result = result_of(work, own, units);
  if (!agrees(result, reference.get(), work == UnitWork::bytes || work == UnitWork::chains ? 0 : 2e-3))
    return "their results are wrong.";
  write_cached("units", key_of(device, units, work), "passed");
  return {};
} catch (const Error& error) {
  const std::string message = error.what();
  return message.substr(0, message.find('\n'));
}

}  // namespace kernlap::network
