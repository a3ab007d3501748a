#include "engine/units/instructions.hpp"

#include <array>
#include <cstdlib>

#include "base/query.hpp"
#include "engine/kernels/shapes.hpp"
#include "engine/units/ptx.hpp"
#include "runtime/cl/program_cache.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kEmulatedSource =
#include "emulated.cl.inc"
    ;
constexpr std::string_view kNvidiaSource =
#include "nvidia.cl.inc"
    ;
constexpr std::string_view kPeakSource =
#include "unit_peak.cl.inc"
    ;

constexpr std::array<std::string_view, 4> kNames{"none", "emulated", "mma", "wgmma"};

MatrixUnits best_units(const Device& device) {
  constexpr cl_device_info kMajorCapability = 0x4000;
  if (const char* choice = secure_getenv("KERNLAP_MATRIX_UNITS"); choice != nullptr && *choice != '\0') {
    const auto* name = std::ranges::find(kNames, choice);
    require(name != kNames.end(), "KERNLAP_MATRIX_UNITS is '{}', and must be one of: {}", choice,
            fmt::join(kNames, ", "));
    return static_cast<MatrixUnits>(name - kNames.begin());
  }
  if (query_text(clGetDeviceInfo, device.get(), CL_DEVICE_EXTENSIONS).find("cl_nv_device_attribute_query") ==
      std::string::npos) {
    return MatrixUnits::none;
  }
  const auto major = query<cl_uint>(clGetDeviceInfo, device.get(), kMajorCapability);
  return major == 9 ? MatrixUnits::wgmma : major >= 8 ? MatrixUnits::mma : MatrixUnits::none;
}

std::string_view ptx_type(DataType data) {
  return data == DataType::float16 ? "f16" : data == DataType::int8 ? "s8" : "u8";
}

}  // namespace

MatrixUnits units_for(UnitWork work, MatrixUnits best) {
  if (work == UnitWork::chains && best == MatrixUnits::emulated) return MatrixUnits::none;
  return std::min(best,
                  work == UnitWork::attention || work == UnitWork::chains ? MatrixUnits::mma : MatrixUnits::wgmma);
}

MatrixUnits offered_units(const Device& device, UnitWork work) { return units_for(work, best_units(device)); }

std::string units_name(MatrixUnits units, UnitWork work) {
  return fmt::format("{}_{}", kNames.at(static_cast<std::size_t>(units)), work == UnitWork::bytes ? "i8" : "f16");
}

std::string units_of_kernel(std::string_view kernel) {
  for (const MatrixUnits units : {MatrixUnits::mma, MatrixUnits::wgmma, MatrixUnits::emulated}) {
    for (const UnitWork work : {UnitWork::halves, UnitWork::bytes}) {
      if (std::string name = units_name(units, work); kernel.ends_with('_' + name)) return name;
    }
  }
  return {};
}

std::string instructions_for(MatrixUnits units, DataType first, DataType second, std::int64_t columns) {
  const bool has_bytes = first != DataType::float16;
  const std::string common = fmt::format("#define WARPGROUPS {:d}\n#define Sum {}\n", units == MatrixUnits::wgmma,
                                         has_bytes ? "int" : "float");
  if (units == MatrixUnits::emulated) {
    return fmt::format("{}#define HAS_BYTES {:d}\n#define First {}\n#define Second {}\n{}", common, has_bytes,
                       graph::traits(first).stored, graph::traits(second).stored, kEmulatedSource);
  }
  const std::string_view sum = has_bytes ? "s32" : "f32";
  const std::string types = fmt::format("{}.{}.{}", sum, ptx_type(first), ptx_type(second));
  const int depth = has_bytes ? 32 : 16;
  const Shape sums = first_axes(columns / 2);
  return common + fmt::format("#define SUM(sum) \"+{}\"(sum)\n", has_bytes ? 'r' : 'f') +
         fmt::format("#define SUMS(sums) SUM(sums[{}])\n", fmt::join(sums, "]), SUM(sums[")) +
         fmt::format("#define WARP_PRODUCT \"mma.sync.aligned.m16n8k{}.row.col.{}.{}\"\n", depth, types, sum) +
         fmt::format(
             "#define WARPGROUP_PRODUCT \"wgmma.mma_async.sync.aligned.m64n{}k{}.{} {{%{}}}, %{}, %{}, 1{};\"\n",
             columns, depth, types, fmt::join(sums, ", %"), sums.size(), sums.size() + 1,
             has_bytes ? "" : ", 1, 1, 0, 0") +
         std::string(kNvidiaSource);
}

// NVIDIA's compiler targets sm_90. Hopper's own instructions, and local memory above 48 KB, need sm_90a. But a
// program's binary is PTX text. So those lines are built as comments, and the text is then edited and loaded.
Program build_program(const Device& device, const std::string& source) {
  constexpr std::string_view kHidden = "//HOPPER";
  constexpr std::string_view kResident = "//RESIDENT";
  Program draft = build_quietly(device, source);
  if (source.find("#define WARPGROUPS 1\n") == std::string::npos) return draft;
  std::string text = binary_of(draft);
  replace_each(text, kHidden, "");
  target_hopper(text);
  // So that the assembler leaves enough registers for that many work-groups.
  const int resident = std::stoi(text.substr(place_of(text, kResident) + kResident.size()));
  text.insert(place_of(text, ".reqntid"), fmt::format(".minnctapersm {}\n", resident));
  Program program = from_binary(device, text);
  require(static_cast<bool>(program), "the driver does not take PTX for sm_90a");
  return program;
}

PeakKernel peak_kernel(MatrixUnits units, UnitWork work) {
  const std::int64_t columns = units == MatrixUnits::wgmma ? 256 : 64;
  const DataType data = work == UnitWork::bytes ? DataType::int8 : DataType::float16;
  const std::int64_t depth = work == UnitWork::bytes ? 128 : 64;
  return {fmt::format("#define GROUP_SIZE {}\n#define COLUMNS {}\n{}{}", PeakKernel::kGroupSize, columns,
                      instructions_for(units, data, data, columns), kPeakSource),
          static_cast<double>(PeakKernel::kGroupSize * columns * depth)};
}

}  // namespace kernlap::ops
