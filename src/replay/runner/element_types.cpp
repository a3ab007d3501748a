#include "replay/runner/element_types.hpp"

#include <fmt/format.h>

#include "base/query.hpp"
#include "base/status.hpp"
#include "kernlap/launch.hpp"

namespace kernlap::replay {
namespace {

using ScalarKind = ElementType::Kind;

struct Scalar {
  std::string_view name;
  ElementType type;
  std::string_view extension = {};
};

constexpr std::array<Scalar, 11> kScalars{{{"char", {}},
                                           {"uchar", {}},
                                           {"short", {ScalarKind::signed_integer, 2}},
                                           {"ushort", {ScalarKind::unsigned_integer, 2}},
                                           {"int", {ScalarKind::signed_integer, 4}},
                                           {"uint", {ScalarKind::unsigned_integer, 4}},
                                           {"long", {ScalarKind::signed_integer, 8}},
                                           {"ulong", {ScalarKind::unsigned_integer, 8}},
                                           {"half", {ScalarKind::floating, 2}, "cl_khr_fp16"},
                                           {"float", {ScalarKind::floating, 4}},
                                           {"double", {ScalarKind::floating, 8}, "cl_khr_fp64"}}};
constexpr std::array<std::string_view, 6> kWidths{"", "2", "3", "4", "8", "16"};

/// Built-in types are numbered by their scalar and their width.
constexpr std::size_t kTypeCount = kScalars.size() * kWidths.size();

std::string built_in_name(std::size_t number) {
  return fmt::format("{}{}", kScalars[number / kWidths.size()].name, kWidths[number % kWidths.size()]);
}

ElementType built_in_type(std::size_t number) {
  if (number >= kTypeCount) return {};
  ElementType type = kScalars[number / kWidths.size()].type;
  type.has_padding = kWidths[number % kWidths.size()] == "3";
  return type;
}

std::size_t number_of(std::string_view name) {
  std::size_t number = 0;
  while (number < kTypeCount && built_in_name(number) != name) ++number;
  return number;
}

ElementType type_of_pixels(const captured::Image& image) {
  switch (image.channel_type) {
    case CL_FLOAT: return {ScalarKind::floating, 4};
    case CL_HALF_FLOAT: return {ScalarKind::floating, 2};
    case CL_SIGNED_INT32: return {ScalarKind::signed_integer, 4};
    case CL_UNSIGNED_INT32: return {ScalarKind::unsigned_integer, 4};
    case CL_SNORM_INT16:
    case CL_SIGNED_INT16: return {ScalarKind::signed_integer, 2};
    case CL_UNORM_INT16:
    case CL_UNSIGNED_INT16: return {ScalarKind::unsigned_integer, 2};
    default: return {ScalarKind::unsigned_integer, 1};
  }
}

/// Drivers give a typedef's own name. So a kernel at the end of the source asks the compiler which type it is.
void resolve_typedefs(const Stage& stage, const Builder& builder, const std::map<std::size_t, std::string>& names,
                      std::vector<Declaration>& declarations) {
  std::string probe = "kernel void kernlap_types(global uint* kernlap_out) {\n";
  for (std::size_t number = 0; number < kTypeCount; ++number) {
    const std::string_view extension = kScalars[number / kWidths.size()].extension;
    probe +=
        extension.empty() ? "#if 1\n" : fmt::format("#ifdef {0}\n#pragma OPENCL EXTENSION {0} : enable\n", extension);
    for (const auto& [index, name] : names) {
      probe += fmt::format("if (__builtin_types_compatible_p({}, {})) kernlap_out[{}] = {};\n", name,
                           built_in_name(number), index, number);
    }
    probe += "#endif\n";
  }
  std::vector<cl_uint> numbers(declarations.size(), kTypeCount);
  const std::size_t bytes = numbers.size() * sizeof(cl_uint);
  const Buffer buffer = stage.device.allocate(bytes, numbers.data());
  const Kernel kernel(builder.build({.epilogue = probe + "}\n"}), "kernlap_types");
  Argument(buffer).set(kernel.get(), 0);
  stage.run(kernel.get(), {1}, {}, {});
  check_status(clEnqueueReadBuffer(stage.queue(), buffer.get(), CL_TRUE, 0, bytes, numbers.data(), 0, nullptr, nullptr),
               "read types");
  for (const auto& [index, name] : names) declarations[index].type = built_in_type(numbers[index]);
}

}  // namespace

std::vector<Declaration> declarations_of(const Stage& stage, const Builder& builder) {
  const captured::Launch& launch = stage.launch;
  const Kernel kernel(builder.build({.options = builder.has_source() ? "-cl-kernel-arg-info" : ""}), launch.kernel);
  std::vector<Declaration> declarations(launch.arguments.size());
  std::map<std::size_t, std::string> typedefs;
  for (cl_uint index = 0; index < declarations.size(); ++index) {
    if (launch.arguments[index].kind != captured::Argument::Kind::memory) continue;
    const auto ask = [&](cl_kernel same, auto... rest) { return clGetKernelArgInfo(same, index, rest...); };
    const captured::Memory& memory = launch.memories[launch.arguments[index].memory];
    std::string type = query_text(ask, kernel.get(), CL_KERNEL_ARG_TYPE_NAME);
    type.erase(type.find_last_not_of("* ") + 1);
    const bool is_image = memory.kind == captured::Memory::Kind::image;
    declarations[index] = {query_text(ask, kernel.get(), CL_KERNEL_ARG_NAME),
                           is_image ? type_of_pixels(memory.image) : built_in_type(number_of(type)),
                           (query<cl_kernel_arg_type_qualifier>(ask, kernel.get(), CL_KERNEL_ARG_TYPE_QUALIFIER) &
                            CL_KERNEL_ARG_TYPE_CONST) != 0};
    if (!is_image && !type.empty() && number_of(type) == kTypeCount && type.find(' ') == std::string::npos)
      typedefs[index] = type;
  }
  try {
    if (!typedefs.empty() && builder.has_source()) resolve_typedefs(stage, builder, typedefs, declarations);
  } catch (const BuildFailure&) {
    return declarations;  // The compiler is not clang, and those types stay unknown.
  }
  return declarations;
}

}  // namespace kernlap::replay
