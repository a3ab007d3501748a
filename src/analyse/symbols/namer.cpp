#include "analyse/symbols/namer.hpp"

#include "analyse/symbols/module_names.hpp"

namespace kernlap::symbols {

timeline::Namer make_namer(bool may_download) {
  const auto modules = std::make_shared<std::map<timeline::Module, ModuleNames>>();
  return [=](const timeline::Module& module, std::uint64_t address) {
    // Ubuntu sets it for everyone, and libdw has no other switch.
    if (!may_download && modules->empty()) unsetenv("DEBUGINFOD_URLS");  // NOLINT(concurrency-mt-unsafe)
    return modules->try_emplace(module, module).first->second.at(address);
  };
}

}  // namespace kernlap::symbols
