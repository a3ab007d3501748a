// unit_sources mma|wgmma MODEL.onnx...: writes each source that would use those units into the current folder.
#include <fmt/format.h>

#include <fstream>

#include "engine/network/recipe.hpp"
#include "engine/passes/channels_last.hpp"
#include "engine/passes/choose.hpp"
#include "engine/passes/few_rows.hpp"
#include "engine/passes/fuse.hpp"
#include "engine/passes/resolve.hpp"

using namespace kernlap;

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  network::Target target(Device::select(), KernelForm::gpu,
                         arguments.at(0) == "mma" ? ops::MatrixUnits::mma : ops::MatrixUnits::wgmma);
  int written = 0;
  for (const std::string& file : std::span(arguments).subspan(1)) {
    const passes::Source source{
        graph::Outline(load_onnx(file, Types::stored)), Registry::built_in(), {}, Types::stored, target.limits};
    passes::resolve(source, {}, target.memo, [&](passes::Resolved stage) {
      passes::put_channels_last(stage, [] { return true; });
      passes::choose_implementations(stage, source.registry, true);
      passes::fuse_elementwise(stage, true);
      passes::use_few_rows(stage, true, false, [] { return true; });
      network::RecipeWriter writer(target, KernelForm::gpu, stage.inputs, stage.held);
      for (const passes::Op& op : stage.ops)
        op.meaning->is_view ? writer.add_view(op)
                            : void(writer.add_step(op, op.implementation->prepare, [](const auto&) { return 0; }));
      const network::Recipe recipe = std::move(writer).finish(stage);
      for (const network::Recipe::Source& program : recipe.programs) {
        if (program.text.find("WARP_PRODUCT") != std::string::npos)
          std::ofstream(fmt::format("{}.cl", ++written)) << program.text;
      }
      return std::nullopt;
    });
  }
}
