#include "engine/network/run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/graph/elements.hpp"

namespace kernlap {

const std::vector<Run::Output>& Run::outputs() const {
  if (!outputs_.empty()) return outputs_;
  shared_->shaped.wait();
  return shared_->started.outputs;
}

const Run::Output& Run::output(std::string_view name) const {
  const auto found = std::ranges::find(outputs(), name, &Output::name);
  if (found == outputs().end()) throw Error(fmt::format("the network has no output named '{}'", name));
  return *found;
}

Tensor Run::read(std::string_view name) const {
  const Output& wanted = output(name);
  wanted.ready.wait();
  std::vector<std::byte> bytes(wanted.type.bytes());
  // On a queue of its own, so that it does not wait for later runs.
  if (!bytes.empty()) Queue(shared_->device).read(wanted.buffer, bytes).wait();
  return graph::tensor_owning(wanted.type, std::move(bytes));
}

std::vector<LayerInfo> Run::layers() const {
  shared_->shaped.wait();
  const passes::Rows rows = shared_->started.rows();
  return {rows.all().begin(), rows.all().end()};
}

}  // namespace kernlap
