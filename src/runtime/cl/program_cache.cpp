#include "runtime/cl/program_cache.hpp"

#include "base/disk_cache.hpp"
#include "base/query.hpp"

namespace kernlap {

Program from_binary(const Device& device, const std::string& binary) {
  cl_device_id id = device.get();
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  auto program = Program::adopt(clCreateProgramWithBinary(device.context(), 1, &id, &size, &bytes, nullptr, nullptr));
  return program && clBuildProgram(program.get(), 1, &id, "", nullptr, nullptr) == CL_SUCCESS ? program : Program();
}

std::string binary_of(const Program& program) {
  std::string binary(query<std::size_t>(clGetProgramInfo, program.get(), CL_PROGRAM_BINARY_SIZES), '\0');
  char* target = binary.data();
  const bool has_one = !binary.empty() && clGetProgramInfo(program.get(), CL_PROGRAM_BINARIES, sizeof target,
                                                           static_cast<void*>(&target), nullptr) == CL_SUCCESS;
  return has_one ? binary : std::string();
}

std::string identity_of(const Device& device) {
  std::string identity = device.info().platform + '\n' + device.info().name;
  for (const cl_device_info name : {CL_DEVICE_VERSION, CL_DRIVER_VERSION})
    identity += '\n' + query_text(clGetDeviceInfo, device.get(), name);
  return identity + '\n' + std::to_string(query<cl_uint>(clGetDeviceInfo, device.get(), CL_DEVICE_MAX_COMPUTE_UNITS));
}

Program build_cached(const Device& device, const std::string& source,
                     Program (*build)(const Device&, const std::string&)) {
  // An included file could change without the key's changing.
  if (source.find("#include") != std::string::npos) return build(device, source);
  const std::string key = identity_of(device) + '\n' + source;
  if (const auto binary = read_cached("programs", key)) {
    if (Program program = from_binary(device, *binary)) return program;
  }
  Program program = build(device, source);
  if (const std::string binary = binary_of(program); !binary.empty()) write_cached("programs", key, binary);
  return program;
}

}  // namespace kernlap
