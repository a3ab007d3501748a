#include <fmt/format.h>

#include <algorithm>

#include "engine/graph/data_types.hpp"
#include "engine/onnx/load.hpp"
#include "engine/session/session.hpp"
#include "library/c_api.hpp"

// NOLINTBEGIN(readability-identifier-naming)
struct kernlap_network {
  std::shared_ptr<kernlap::session::Session> session;
  std::vector<kernlap::Shape> shapes = {};  ///< Of its inputs.
};

struct kernlap_run {
  std::shared_ptr<kernlap::session::Session> session;
  kernlap::Run run;
};
// NOLINTEND(readability-identifier-naming)

using namespace kernlap;
using namespace kernlap::c_api;

namespace {

kernlap_network* load_network(const char* file, const Options& options, const std::function<Device()>& device) {
  session::refuse_if_forked();
  onnx::Model model = onnx::load_model(given(file, "file"), true);
  kernlap_network network{
      std::make_shared<session::Session>(std::move(model.graph), std::move(model.optional_inputs), device(), options)};
  for (const Graph::Input& input : network.session->graph().inputs) {
    Shape& shape = network.shapes.emplace_back();
    for (const Dimension& dimension : input.dimensions.value_or(std::vector<Dimension>()))
      shape.push_back(dimension.size.value_or(-1));
  }
  return new kernlap_network(std::move(network));
}

session::Input input_from(const kernlap_tensor& tensor) {
  const std::string name = given(tensor.name, "name");
  const auto types = graph::all_data_types();
  const auto type = std::ranges::find(types, std::string_view(given(tensor.type, "type")), &graph::DataTraits::name);
  if (type == types.end()) throw Error(fmt::format("the input '{}' is {}, which no network takes", name, tensor.type));
  if (tensor.rank < 0) throw Error(fmt::format("the input '{}' has a negative rank", name));
  const std::int64_t* shape = tensor.rank > 0 ? given(tensor.shape, "shape") : nullptr;
  session::Input input{name, {type->data, {shape, shape + tensor.rank}}, tensor.data};
  if (tensor.buffer != nullptr) input.buffer = Buffer::retain(tensor.buffer);
  if (!input.buffer && input.type.count() > 0) given(tensor.data, "data");
  return input;
}

std::vector<session::Input> inputs_from(const kernlap_tensor* tensors, std::size_t count) {
  session::refuse_if_forked();
  std::vector<session::Input> inputs(count);
  for (std::size_t i = 0; i < count; ++i) inputs[i] = input_from(given(tensors, "inputs")[i]);
  return inputs;
}

Event event_or_none(const kernlap_event* event) { return event != nullptr ? event->event : Event(); }

const Run::Output& output_of(const kernlap_run* run, const char* name) {
  session::refuse_if_forked();
  return given(run, "run")->run.output(given(name, "name"));
}

}  // namespace

kernlap_network* kernlap_network_load(const char* file, const kernlap_option* options, size_t count) {
  return guarded([&] {
    const Options chosen(pairs_of(options, count), session::kOptionKeys);
    return load_network(file, chosen, [&] { return session::shared_device(chosen.last("device").value_or("")); });
  });
}

kernlap_network* kernlap_network_load_on(const char* file, cl_context context, cl_device_id device,
                                         const kernlap_option* options, size_t count) {
  return guarded([&] {
    const Options chosen(pairs_of(options, count), session::kOptionKeys);
    if (chosen.last("device")) throw Error("the option 'device' is for kernlap_network_load");
    return load_network(file, chosen,
                        [&] { return Device::retain(given(context, "context"), given(device, "device")); });
  });
}

void kernlap_network_release(kernlap_network* network) {
  if (!session::is_forked()) delete network;
}

cl_context kernlap_network_context(const kernlap_network* network) {
  return guarded([&] { return given(network, "network")->session->device().context(); });
}

const char* kernlap_network_device_name(const kernlap_network* network) {
  return guarded([&] { return given(network, "network")->session->device().info().name.c_str(); });
}

kernlap_status kernlap_network_input(const kernlap_network* network, size_t index, kernlap_tensor* input) {
  return guarded([&] {
    if (index >= given(network, "network")->shapes.size()) return KERNLAP_UNAVAILABLE;
    const auto& [name, data, dimensions] = network->session->graph().inputs[index];
    *given(input, "input") = {name.c_str(), graph::name_of(data).data(), dimensions ? std::ssize(*dimensions) : -1,
                              network->shapes[index].data()};
    return KERNLAP_OK;
  });
}

const char* kernlap_network_output_name(const kernlap_network* network, size_t index) {
  return guarded([&] {
    const std::vector<std::string>& names = given(network, "network")->session->graph().outputs;
    return index < names.size() ? names[index].c_str() : nullptr;
  });
}

const char* kernlap_network_warnings(kernlap_network* network) {
  return guarded([&] {
    thread_local std::string lines;
    lines.clear();
    for (const std::string& warning : given(network, "network")->session->take_warnings())
      lines += printable(warning) + '\n';
    return lines.c_str();
  });
}

kernlap_status kernlap_network_prepare(kernlap_network* network, const kernlap_tensor* inputs, size_t count,
                                       const kernlap_event* after, int (*is_cancelled)(void* data), void* data) {
  return guarded([&] {
    given(network, "network")->session->prepare(inputs_from(inputs, count), event_or_none(after), [&] {
      return is_cancelled != nullptr && is_cancelled(data) != 0;
    });
  });
}

kernlap_run* kernlap_network_run(kernlap_network* network, const kernlap_tensor* inputs, size_t count,
                                 const kernlap_event* after) {
  return guarded([&] {
    const auto& session = given(network, "network")->session;
    return new kernlap_run{session, session->run(inputs_from(inputs, count), event_or_none(after))};
  });
}

void kernlap_run_release(kernlap_run* run) {
  if (!session::is_forked()) delete run;
}

kernlap_event* kernlap_run_done(const kernlap_run* run) {
  return guarded([&] { return new kernlap_event{given(run, "run")->run.done()}; });
}

kernlap_status kernlap_run_output(const kernlap_run* run, const char* name, kernlap_tensor* output) {
  return guarded([&] {
    const auto& [own_name, type, buffer, ready] = output_of(run, name);
    *given(output, "output") = {
        own_name.c_str(), graph::name_of(type.data).data(), std::ssize(type.shape), type.shape.data(), nullptr,
        buffer.get()};
  });
}

kernlap_status kernlap_run_read(const kernlap_run* run, const char* name, void* target, size_t bytes) {
  return guarded([&] {
    const Run::Output& output = output_of(run, name);
    run->session->read(output, {static_cast<std::byte*>(bytes > 0 ? given(target, "target") : target), bytes});
  });
}
