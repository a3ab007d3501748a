// Reads a capture's JSON file, beside the data files of tests/data/capture_1. Only kernlap::Error may come out, and
// what is accepted must be safe to use.
#include <fstream>

#include "base/temporary_path.hpp"
#include "input_file.hpp"
#include "kernlap/error.hpp"
#include "replay/job/sources.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using namespace kernlap;
  namespace fs = std::filesystem;
  static const TemporaryPath kTrace = make_temporary_folder();
  const fs::path folder = kTrace.path() / captured::kFolder;
  if (!fs::exists(folder)) fs::copy(KERNLAP_STORED_CAPTURES, folder, fs::copy_options::recursive);
  std::ofstream(folder / "input.json").write(reinterpret_cast<const char*>(data), static_cast<std::streamsize>(size));

  const captured::Shelf shelf(kTrace.path());
  const captured::Launch launch = shelf.read("input.json");
  for (const replay::SourceUnit& unit : replay::load_sources(shelf, launch, {})) {
    for (const replay::SourceFile& file : unit.files) {
      if (fs::path(file.path).parent_path() != folder / captured::kDataFolder ||
          file.name.find('/') != std::string::npos)
        std::abort();
      for (const auto& [name, header] : file.includes) std::ignore = unit.files.at(header);
    }
  }
  for (const captured::Argument& argument : launch.arguments) {
    if (argument.kind != captured::Argument::Kind::memory) continue;
    if (shelf.open(launch.memories.at(argument.memory).before)->text().substr(argument.offset).size() < argument.bytes)
      std::abort();
  }
  return 0;
} catch (const kernlap::Error&) {
  return 0;
}
