#include "cli/model_runner/arguments.hpp"

namespace kernlap::model {

Arguments::Arguments(const std::vector<std::string>& words) {
  for (const std::string& word : words)
    values_[word.substr(0, word.find('='))].push_back(word.substr(word.find('=') + 1));
}

CompileOptions compile_options(const Arguments& arguments) {
  CompileOptions options{.fuse = !arguments.has("no-fuse"),
                         .tune = arguments.has("tune") && arguments.one("pass") != "trace",
                         .queues = static_cast<unsigned>(std::stoul(arguments.one("queues")))};
  if (arguments.has("kernels")) options.form = arguments.one("kernels") == "gpu" ? KernelForm::gpu : KernelForm::cpu;
  for (const std::string& node : arguments.all("on-host")) options.on_host.insert(node);
  return options;
}

}  // namespace kernlap::model
