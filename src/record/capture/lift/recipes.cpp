#include "record/capture/lift/recipes.hpp"

#include <climits>
#include <mutex>
#include <optional>

#include "base/descriptor.hpp"
#include "base/query.hpp"
#include "record/capture/handle_map.hpp"
#include "record/capture/lift/store.hpp"
#include "record/capture/process_local.hpp"
#include "trace/captured/contents.hpp"
#include "trace/captured/includes.hpp"

namespace kernlap::capture::lift {
namespace {

using captured::Unit;

struct Recipe {
  /// One for each device that was given a binary of its own, or else one for null.
  std::map<cl_device_id, captured::Program> by_device;
  std::string fault = "kernlap did not see its program being made";
  bool is_inherited = false;  ///< From the program whose binaries it was made of, options and all.
};

struct Recipes {
  HandleMap<Recipe> of_program;  ///< Never released, because a new program replaces what was at its address.
  std::mutex mutex;
  std::map<std::string, captured::Program> of_binary;  ///< By its digest.
};

Recipes& recipes() { return process_local<Recipes>(); }

template <class Fill>
void set_recipe(cl_program program, Fill fill) {
  Recipe recipe{.fault = ""};
  try {
    fill(recipe);
  } catch (const Skip& skip) {
    recipe = {.fault = skip.what()};
  }
  recipes().of_program.set(program, std::move(recipe));
}

captured::Program program_of(Unit::Form form, std::string_view code) {
  return {.units = {{.form = form, .files = {{.file = keep(code, form == Unit::Form::source ? ".cl" : ".bin")}}}}};
}

struct Header {
  std::string place;  ///< Its real path, or the name under which it was given to the compiler.
  std::string text;
};

std::optional<Header> read_header(const std::string& path) {
  constexpr off_t kLargest = 16 << 20;
  std::array<char, PATH_MAX> real{};
  struct stat status{};
  if (realpath(path.c_str(), real.data()) == nullptr || stat(real.data(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size > kLargest)
    return {};
  Header header{real.data(), std::string(static_cast<std::size_t>(status.st_size), '\0')};
  if (read(Descriptor(real.data(), O_RDONLY).get(), header.text.data(), header.text.size()) != status.st_size)
    return {};
  return header;
}

/// Looks where compilers do.
class HeaderSearch {
 public:
  HeaderSearch(std::string_view options, std::map<std::string, std::string> given) : given_(std::move(given)) {
    for (std::string word : captured::option_words(options)) {
      std::erase(word, '"');
      if (word.starts_with("-I")) folders_.push_back(word.substr(2) + '/');
    }
    folders_.emplace_back("./");
  }

  std::optional<Header> find(const std::string& name, const std::string& includer) const {
    const std::string beside = includer.substr(0, includer.rfind('/') + 1) + name;
    for (const std::string& place : {beside, name}) {
      if (const auto found = given_.find(place); found != given_.end()) return Header{place, found->second};
    }
    if (name.starts_with('/')) return read_header(name);
    std::optional<Header> header = includer.starts_with('/') ? read_header(beside) : std::nullopt;
    for (auto folder = folders_.begin(); !header && folder != folders_.end(); ++folder)
      header = read_header(*folder + name);
    return header;
  }

 private:
  std::map<std::string, std::string> given_;
  std::vector<std::string> folders_;
};

/// A name that leads nowhere is passed over: it may stand in a branch that is not for OpenCL.
void add_headers(Unit& unit, std::string source, const HeaderSearch& search) {
  unit.files = {{.file = unit.files.front().file}};
  std::vector<Header> found{{"", std::move(source)}};
  for (std::size_t index = 0; index < found.size(); ++index) {
    const std::string text = std::move(found[index].text);
    for (const std::string_view included : captured::included_names(text)) {
      const std::string name(included);
      std::optional<Header> header = search.find(name, found[index].place);
      if (!header) continue;
      const auto position =
          static_cast<std::size_t>(std::ranges::find(found, header->place, &Header::place) - found.begin());
      unit.files[index].includes[name] = position;
      if (position < found.size()) continue;
      unit.files.push_back({.name = name, .file = keep(header->text, ".h")});
      found.push_back(std::move(*header));
    }
  }
}

}  // namespace

void note_source(cl_program program, std::span<const char*> texts, const std::size_t* sizes) {
  std::string source;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const bool has_size = sizes != nullptr && sizes[i] != 0;
    source.append(texts[i], has_size ? strnlen(texts[i], sizes[i]) : std::strlen(texts[i]));
  }
  set_recipe(program, [&](Recipe& recipe) { recipe.by_device[nullptr] = program_of(Unit::Form::source, source); });
}

void note_il(cl_program program, std::string_view code) {
  set_recipe(program, [&](Recipe& recipe) { recipe.by_device[nullptr] = program_of(Unit::Form::il, code); });
}

void note_binaries(cl_program program, std::span<const cl_device_id> devices, const std::size_t* sizes,
                   const unsigned char** binaries) {
  set_recipe(program, [&](Recipe& recipe) {
    for (std::size_t i = 0; i < devices.size(); ++i) {
      const std::string_view binary(reinterpret_cast<const char*>(binaries[i]), sizes[i]);
      const std::lock_guard lock(recipes().mutex);
      const auto origin = recipes().of_binary.find(captured::digest_of(binary));
      recipe.is_inherited = origin != recipes().of_binary.end();
      recipe.by_device[devices[i]] = recipe.is_inherited ? origin->second : program_of(Unit::Form::binary, binary);
    }
  });
}

void note_built_in(cl_program program) { recipes().of_program.set(program, {.fault = "it is built into the device"}); }

void note_build(const Dispatch& next, cl_program program, const char* options, std::span<const cl_program> headers,
                const char** header_names) {
  const Recipe before = recipes().of_program.get(program);
  if (before.is_inherited) return;
  const auto source_of = [&](cl_program any) { return query_text(next.clGetProgramInfo, any, CL_PROGRAM_SOURCE); };
  set_recipe(program, [&](Recipe& recipe) {
    recipe = before;
    for (auto& [device, made] : recipe.by_device) {
      if (made.is_linked) continue;
      Unit& unit = made.units.front();
      unit.options = options != nullptr ? options : "";
      if (unit.form != Unit::Form::source) continue;
      std::map<std::string, std::string> given;
      for (std::size_t i = 0; i < headers.size(); ++i) given.emplace(header_names[i], source_of(headers[i]));
      add_headers(unit, source_of(program), HeaderSearch(unit.options, std::move(given)));
    }
  });
}

void note_link(cl_program program, const char* options, std::span<const cl_program> inputs) {
  set_recipe(program, [&](Recipe& recipe) {
    captured::Program& linked = recipe.by_device[nullptr];
    linked = {.is_linked = true, .link_options = options != nullptr ? options : ""};
    for (cl_program input : inputs)
      std::ranges::copy(recipe_of(input, nullptr).units, std::back_inserter(linked.units));
  });
}

void note_exported(const Dispatch& next, cl_program program, std::span<unsigned char* const> binaries) {
  const Recipe recipe = recipes().of_program.get(program);
  if (!recipe.by_device.contains(nullptr)) return;
  std::vector<std::size_t> sizes(query<cl_uint>(next.clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES));
  next.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizes.size() * sizeof(std::size_t), sizes.data(), nullptr);
  for (std::size_t i = 0; i < std::min(sizes.size(), binaries.size()); ++i) {
    if (binaries[i] == nullptr || sizes[i] == 0) continue;
    const std::string digest = captured::digest_of({reinterpret_cast<const char*>(binaries[i]), sizes[i]});
    const std::lock_guard lock(recipes().mutex);
    recipes().of_binary[digest] = recipe.by_device.at(nullptr);
  }
}

captured::Program recipe_of(cl_program program, cl_device_id device) {
  Recipe recipe = recipes().of_program.get(program);
  if (!recipe.fault.empty()) throw Skip(recipe.fault);
  const auto own = recipe.by_device.find(device);
  return std::move((own != recipe.by_device.end() ? own : recipe.by_device.begin())->second);
}

}  // namespace kernlap::capture::lift
