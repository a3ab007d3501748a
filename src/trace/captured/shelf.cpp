#include "trace/captured/shelf.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "kernlap/error.hpp"
#include "trace/captured/contents.hpp"

namespace kernlap::captured {
namespace {

namespace fs = std::filesystem;

Error damaged(const fs::path& file, std::string_view cause) {
  return Error(fmt::format("{} is damaged: {}. Capture the launch again.", shell_word(file.string()), cause));
}

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw Error(otherwise);
}

bool is_plain(const fs::path& path, fs::file_type type) {
  std::error_code missing;
  return fs::symlink_status(path, missing).type() == type;
}

std::size_t size_of_data(const Shelf& shelf, const std::string& name) {
  const std::string_view ending = std::string_view(name).substr(std::min(name.size(), kDigestLength));
  require(name.find_first_not_of("0123456789abcdef") == kDigestLength &&
              (ending == ".cl" || ending == ".h" || ending == ".bin"),
          shell_word(name) + " is not the name of a data file");
  const fs::path path = shelf.path_of(name);
  require(is_plain(path.parent_path(), fs::file_type::directory) && is_plain(path, fs::file_type::regular),
          fmt::format("{}/{} is missing, or is a link", kDataFolder, name));
  return fs::file_size(path);
}

void check_sizes(const Launch& launch) {
  const std::size_t axes = launch.global_size.size();
  const auto fits = [&](const Sizes& sizes) { return sizes.empty() || sizes.size() == axes; };
  require(axes >= 1 && axes <= 3 && fits(launch.local_size) && fits(launch.global_offset) &&
              std::ranges::count(launch.global_size, 0) + std::ranges::count(launch.local_size, 0) == 0,
          "its sizes are not those of a launch");
}

void check_program(const Shelf& shelf, const Program& program) {
  require(program.units.size() == 1 || (program.is_linked && !program.units.empty()), "it has no program");
  for (const Unit& unit : program.units) {
    require(unit.form != Unit::Form::unknown && !unit.files.empty(), "a part of its program has no code");
    for (const Code& code : unit.files) {
      size_of_data(shelf, code.file);
      for (const auto& [name, header] : code.includes) require(header < unit.files.size(), "a header is not listed");
    }
  }
}

void check_memory(const Shelf& shelf, const Memory& memory) {
  require(memory.kind != Memory::Kind::unknown && memory.bytes > 0, "a memory has no kind or no size");
  for (const std::string& file : {memory.before, memory.after.empty() ? memory.before : memory.after})
    require(size_of_data(shelf, file) == memory.bytes, fmt::format("{}/{} has the wrong size", kDataFolder, file));
  if (memory.kind != Memory::Kind::image) return;
  std::size_t rest = memory.bytes;
  for (const std::size_t length : {memory.image.width, memory.image.height, memory.image.depth}) {
    require(length > 0 && rest % length == 0, "an image's lengths do not fit its size");
    rest /= length;
  }
}

void check_argument(const Launch& launch, const Argument& argument) {
  switch (argument.kind) {
    case Argument::Kind::value:
      return require(!argument.value.empty() && std::ranges::max(argument.value) <= UINT8_MAX, "a value is not bytes");
    case Argument::Kind::memory: {
      const std::size_t size = argument.memory < launch.memories.size() ? launch.memories[argument.memory].bytes : 0;
      return require(size > 0 && argument.offset <= size && argument.bytes <= size - argument.offset,
                     "an argument lies outside its memory");
    }
    case Argument::Kind::sampler: return require(argument.value.size() == 3, "a sampler lacks its three settings");
    case Argument::Kind::local: return;
    case Argument::Kind::unknown: throw Error("an argument has no kind");
  }
}

void check_that_memories_are_used(const Launch& launch) {
  std::vector<bool> is_used(launch.memories.size());
  for (const Argument& argument : launch.arguments) {
    if (argument.kind == Argument::Kind::memory) is_used[argument.memory] = true;
  }
  require(std::ranges::count(is_used, false) == 0, "no argument leads to one of its memories");
}

}  // namespace

std::vector<std::string> Shelf::names() const {
  if (is_plain(folder_, fs::file_type::not_found)) return {};
  if (!is_plain(folder_, fs::file_type::directory)) throw damaged(folder_, "it is not a plain folder");
  std::vector<std::string> names;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, error)) {
    const std::string name = entry.path().filename().string();
    if (name.ends_with(".json") && !name.starts_with('.')) names.push_back(name);
  }
  if (error) {
    throw Error(fmt::format("cannot read {}: {}. Captures are private to the user who made them.",
                            shell_word(folder_.string()), error.message()));
  }
  std::ranges::sort(names);
  return names;
}

Launch Shelf::read(const std::string& name) const {
  const fs::path path = folder_ / name;
  if (!is_plain(path, fs::file_type::regular)) throw damaged(path, "it is not a plain file");
  const MappedFile file(path);
  Launch launch;
  try {
    launch = parse_launch(file.text());
    if (launch.version <= kVersion) {
      require(launch.version == kVersion && !launch.kernel.empty(), "it names no version or no kernel");
      check_sizes(launch);
      check_program(*this, launch.program);
      for (const Memory& memory : launch.memories) check_memory(*this, memory);
      for (const Argument& argument : launch.arguments) check_argument(launch, argument);
      check_that_memories_are_used(launch);
      return launch;
    }
  } catch (const std::exception& error) {
    const std::string_view cause = error.what();
    throw damaged(path, cause.starts_with("[json") ? cause.substr(cause.find(' ') + 1) : cause);
  }
  throw Error(fmt::format("{} is in version {} of the format, and this kernlap reads {}. Use a newer kernlap.",
                          shell_word(path.string()), launch.version, kVersion));
}

std::unique_ptr<MappedFile> Shelf::open(const std::string& data_file) const {
  auto file = std::make_unique<MappedFile>(path_of(data_file));
  if (data_file.starts_with(digest_of(file->text()))) return file;
  throw damaged(path_of(data_file), data_file.ends_with(".bin")
                                        ? "its contents have changed"
                                        : "its contents have changed (to try an edit, give a copy to --source)");
}

}  // namespace kernlap::captured
