#include "ort/provider.hpp"

#include "engine/session/session.hpp"
#include "ort/graph_reader.hpp"
#include "ort/memory.hpp"
#include "ort/partition.hpp"

namespace kernlap::ort {
namespace {

struct Settings {
  Options options;
  std::size_t device;
  Ort::Logger logger;
};

/// One part of a graph.
class Part : public OrtNodeComputeInfo {
 public:
  Part(Graph graph, const Settings& settings)
      : OrtNodeComputeInfo{kApiVersion},
        settings_(settings),
        session_(std::move(graph), {}, session::shared_device(std::to_string(settings.device)), settings.options) {
    CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void**) noexcept -> OrtStatus* { return nullptr; };
    ReleaseState = [](OrtNodeComputeInfo*, void*) noexcept {};
    Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) noexcept {
      return status_of([&] { static_cast<Part*>(self)->compute(Ort::KernelContext(context)); });
    };
  }

 private:
  void compute(const Ort::KernelContext& context) {
    const Graph& graph = session_.graph();
    std::vector<session::Input> inputs(graph.inputs.size());
    std::vector<std::vector<std::byte>> staged(inputs.size());
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      const Ort::ConstValue value = context.GetInput(index);
      session::Input& input = inputs[index] = {graph.inputs[index].name, type_of(value), value.GetTensorRawData()};
      const Place place = place_of(input.host);
      if (place.buffer && place.device == settings_.device && place.offset == 0) {
        input.buffer = place.buffer;
      } else if (place.buffer) {
        staged[index].resize(input.type.bytes());
        copy_bytes(input.host, staged[index].data(), staged[index].size());
        input.host = staged[index].data();
      }
    }
    const Run run = session_.run(inputs);
    for (const std::string& warning : session_.take_warnings())
      ORT_CXX_LOG(settings_.logger, ORT_LOGGING_LEVEL_WARNING, warning.c_str());
    std::vector<void*> targets(graph.outputs.size());
    for (std::size_t index = 0; index < targets.size(); ++index)
      targets[index] = context.GetOutput(index, run.outputs()[index].type.shape).GetTensorMutableRawData();
    run.done().wait();
    for (std::size_t index = 0; const Run::Output& output : run.outputs()) {
      const bool is_an_input = std::ranges::any_of(
          inputs, [&](const session::Input& input) { return input.buffer.get() == output.buffer.get(); });
      give_output({settings_.device, output.buffer}, is_an_input, targets[index++], output.type.bytes());
    }
  }

  const Settings settings_;
  session::Session session_;
};

struct Provider : OrtEp {
  explicit Provider(Settings its_settings) : OrtEp{kApiVersion}, settings(std::move(its_settings)) {
    GetName = [](const OrtEp*) noexcept { return kProviderName; };
    GetCapability = [](OrtEp*, const OrtGraph* graph, OrtEpGraphSupportInfo* info) noexcept {
      return status_of([&] {
        const OrtNodeFusionOptions fusion{kApiVersion, true};
        for (const std::vector<const OrtNode*>& nodes : partition(Ort::ConstGraph(graph)))
          Ort::ThrowOnError(
              Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(info, nodes.data(), nodes.size(), &fusion));
      });
    };
    Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused, std::size_t count,
                 OrtNodeComputeInfo** parts, OrtNode**) noexcept {
      return status_of([&] {
        std::vector<std::unique_ptr<Part>> made(count);
        for (std::size_t i = 0; i < count; ++i)
          made[i] = std::make_unique<Part>(graph_of(Ort::ConstGraph(graphs[i]), Ort::ConstNode(fused[i])),
                                           static_cast<Provider*>(self)->settings);
        for (std::size_t i = 0; i < count; ++i) parts[i] = made[i].release();
      });
    };
    ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** parts, std::size_t count) noexcept {
      for (std::size_t i = 0; i < count && !session::is_forked(); ++i) delete static_cast<Part*>(parts[i]);
    };
  }

  const Settings settings;
};

/// ONNX Runtime keeps a provider's options among the session's, behind a prefix.
Options options_in(const OrtSessionOptions* session_options) {
  const std::string prefix = "ep." + lower_case(kProviderName) + '.';
  OrtKeyValuePairs* entries = nullptr;
  Ort::ThrowOnError(Ort::GetApi().GetSessionOptionsConfigEntries(session_options, &entries));
  Options::Pairs pairs;
  for (const auto& [key, value] : Ort::KeyValuePairs(entries).GetKeyValuePairs()) {
    if (key.starts_with(prefix)) pairs.emplace_back(key.substr(prefix.size()), value);
  }
  return {std::move(pairs), session::kOptionKeys};
}

}  // namespace

OrtEp* make_provider(std::size_t device, const OrtSessionOptions* session_options, const OrtLogger* logger) {
  const Options options = options_in(session_options);
  const Device chosen = session::shared_device(options.last("device").value_or(std::to_string(device)));
  const std::vector<DeviceInfo> all = list_devices();
  device = std::ranges::find(all, chosen.get(), &DeviceInfo::id) - all.begin();
  const session::Session checks_options({}, {}, chosen, options);
  return new Provider({options, device, Ort::Logger(logger)});
}

void release_provider(OrtEp* provider) { delete static_cast<Provider*>(provider); }

}  // namespace kernlap::ort
