#include "replay/runner/builder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <sstream>

#include "base/query.hpp"
#include "base/status.hpp"
#include "trace/captured/contents.hpp"
#include "trace/captured/includes.hpp"

namespace kernlap::replay {
namespace {

namespace fs = std::filesystem;
using UnitForm = captured::Unit::Form;

constexpr const char* kEditedFolder = "edited";  // A link, since some drivers take no blank in a path.

/// The first two words after a line's '#'.
std::pair<std::string, std::string> directive_in(std::string_view line) {
  std::pair<std::string, std::string> words;
  const std::size_t start = line.find_first_not_of(" \t");
  if (start != std::string_view::npos && line[start] == '#')
    std::istringstream(std::string(line.substr(start + 1))) >> words.first >> words.second;
  return words;
}

/// It is named after the contents, because some drivers' caches do not look into headers.
std::string header_folder_of(const SourceUnit& unit, const Variant& variant) {
  captured::Digest digest;
  digest.add(variant.options);
  for (const SourceFile& file : unit.files) digest.add(file.text);
  return digest.text();
}

bool is_for_one_maker(std::string_view option) {
  return option.starts_with("-cl-nv-") || option.starts_with("-nv-") || option.starts_with("-cl-intel-");
}

Program checked(cl_program program, cl_int status, std::string_view action) {
  check_status(status, action);
  return Program::adopt(program);
}

Program from_binary(const Device& device, std::string_view binary) {
  cl_int status = CL_SUCCESS;
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  cl_program program =
      clCreateProgramWithBinary(device.context(), 1, &device.info().id, &size, &bytes, nullptr, &status);
  return checked(program, status, "load the kernel's binary, which is all that the capture has of it");
}

}  // namespace

Builder::Builder(const Device& device, const captured::Shelf& shelf, const captured::Launch& launch,
                 const Variant& variant)
    : device_(device), launch_(launch), variant_(variant), units_(load_sources(shelf, launch, variant)) {
  if (!variant.source.empty() && !fs::is_symlink(kEditedFolder))
    fs::create_directory_symlink(fs::path(variant.source).parent_path(), kEditedFolder);
}

bool Builder::has_source() const {
  return std::ranges::all_of(units_, [](const SourceUnit& unit) { return unit.form == UnitForm::source; });
}

std::string Builder::prepare(const SourceUnit& unit, std::size_t file, const std::string& headers) const {
  const SourceFile& source = unit.files[file];
  const std::vector<std::string> overrides = captured::option_words(variant_.options);
  std::string text = fmt::format("#line 1 \"{}\"\n", source.name);
  for (const std::string_view line : lines_of(source.text)) {
    const auto [directive, subject] = directive_in(line);
    const bool renumbers =
        directive == "line" || (!directive.empty() && std::isdigit(static_cast<unsigned char>(directive[0])) != 0);
    const bool is_overridden =
        directive == "define" && !subject.empty() && std::ranges::count(overrides, subject, defined_by) > 0;
    const std::vector<std::string_view> included = captured::included_names(line);
    const auto header = included.empty() ? source.includes.end() : source.includes.find(std::string(included[0]));
    if (header != source.includes.end()) {
      const auto name_at = static_cast<std::size_t>(included[0].data() - line.data());
      text += fmt::format("#include \"{}/{}\"{}", headers, unit.files[header->second].name,
                          line.substr(name_at + included[0].size() + 1));
    } else if ((!renumbers && !is_overridden) || line.ends_with('\\') || line.rfind("/*") + 1 > line.rfind("*/") + 1) {
      text += line;
    }
    text += '\n';
  }
  return text;
}

Program Builder::create(const SourceUnit& unit, const Additions& additions) const {
  std::string code = unit.files.front().text;
  if (unit.form == UnitForm::binary) return from_binary(device_, code);
  cl_int status = CL_SUCCESS;
  if (unit.form == UnitForm::il) {
    if (query_text(clGetDeviceInfo, device_.get(), CL_DEVICE_IL_VERSION).empty())
      throw Error("the kernel was captured as IL, such as SPIR-V, which this device does not take");
    cl_program program = clCreateProgramWithIL(device_.context(), code.data(), code.size(), &status);
    return checked(program, status, "load the kernel's IL");
  }
  const bool is_changed =
      !(variant_.source + variant_.options + additions.options + additions.prologue + additions.epilogue).empty();
  if (is_changed || unit.files.size() > 1) {
    const std::string headers = header_folder_of(unit, variant_);
    fs::create_directory(headers);
    for (std::size_t file = 1; file < unit.files.size(); ++file)
      std::ofstream(fs::path(headers) / unit.files[file].name) << prepare(unit, file, headers);
    code = additions.prologue + prepare(unit, 0, headers) + '\n' + additions.epilogue;
  }
  const char* text = code.c_str();
  cl_program program = clCreateProgramWithSource(device_.context(), 1, &text, nullptr, &status);
  return checked(program, status, "create a program");
}

std::string Builder::options_for(const SourceUnit& unit, const Additions& additions) const {
  std::vector<std::string> words = unit.options;
  if (device_.info().platform != launch_.platform) std::erase_if(words, is_for_one_maker);
  if (unit.files.size() > 1) words.emplace_back("-I.");
  if (!variant_.source.empty()) words.push_back(fmt::format("-I{}", kEditedFolder));
  if (!additions.options.empty()) words.push_back(additions.options);
  return fmt::format("{}", fmt::join(words, " "));
}

std::string Builder::log_of(const Program& program) const {
  const auto ask = [&](cl_program same, auto... rest) { return clGetProgramBuildInfo(same, device_.get(), rest...); };
  return program ? query_text(ask, program.get(), CL_PROGRAM_BUILD_LOG) : "";
}

void Builder::check_build(cl_int status, const Program& program) const {
  if (status != CL_SUCCESS) throw BuildFailure("it does not build: " + describe_status(status), log_of(program));
}

Program Builder::build(const Additions& additions) const {
  std::signal(SIGALRM, [](int /*signal*/) { _exit(kStatusAfterEndlessBuild); });
  alarm(kBuildSeconds);
  const cl_device_id* device = &device_.info().id;
  std::vector<Program> parts;
  std::vector<cl_program> handles;
  Additions own = additions;
  for (const SourceUnit& unit : units_) {
    const bool names_kernel = units_.size() == 1 || mentions(unit, launch_.kernel);
    const Program& part = parts.emplace_back(create(unit, names_kernel ? own : Additions{own.options, own.prologue}));
    if (names_kernel) own.epilogue.clear();
    handles.push_back(part.get());
    const std::string options = options_for(unit, additions);
    if (!launch_.program.is_linked) {
      check_build(clBuildProgram(part.get(), 1, device, options.c_str(), nullptr, nullptr), part);
    } else if (unit.form != UnitForm::binary) {
      check_build(clCompileProgram(part.get(), 1, device, options.c_str(), 0, nullptr, nullptr, nullptr, nullptr),
                  part);
    }
  }
  Program program = parts.front();
  if (launch_.program.is_linked) {
    cl_int status = CL_SUCCESS;
    program =
        Program::adopt(clLinkProgram(device_.context(), 1, device, launch_.program.link_options.c_str(),
                                     static_cast<cl_uint>(handles.size()), handles.data(), nullptr, nullptr, &status));
    check_build(status, program);
  }
  alarm(0);
  return program;
}

Program Builder::build_binary(std::string_view binary) const {
  Program program = from_binary(device_, binary);
  check_build(clBuildProgram(program.get(), 1, &device_.info().id, "", nullptr, nullptr), program);
  return program;
}

std::string binary_of(const Program& program) {
  std::string binary(query<std::size_t>(clGetProgramInfo, program.get(), CL_PROGRAM_BINARY_SIZES), '\0');
  char* bytes = binary.data();
  const cl_int status =
      clGetProgramInfo(program.get(), CL_PROGRAM_BINARIES, sizeof bytes, static_cast<void*>(&bytes), nullptr);
  return status == CL_SUCCESS ? binary : "";
}

BuiltKernel::BuiltKernel(const Device& device, const Program& program, const std::string& name, const Variant& variant)
    : kernel(program, name), local_size(variant.local_size) {
  const auto ask = [&](cl_kernel same, auto... rest) { return clGetKernelWorkGroupInfo(same, device.get(), rest...); };
  const auto required = query<std::array<std::size_t, 3>>(ask, kernel.get(), CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
  requires_local_size = required[0] != 0;
  if (requires_local_size && !variant.insists_on_local)
    local_size.assign(required.begin(), required.begin() + std::ssize(variant.global_size));
}

}  // namespace kernlap::replay
