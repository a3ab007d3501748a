// A captured launch, in version 1 of the format that docs/trace-format.md describes. Each member is a JSON key, and
// a new one must have a default that means what its absence did.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace kernlap::captured {

inline constexpr std::uint64_t kVersion = 1;
/// Inside a trace, and inside that.
inline constexpr std::string_view kFolder = "captures";
inline constexpr std::string_view kDataFolder = "data";
/// Followed by a run's prefix, the folder in which that run's processes keep what may become part of a capture.
inline constexpr std::string_view kDraftsFolder = ".drafts-";

using Sizes = std::vector<std::size_t>;

/// Source code, a header, or a binary.
struct Code {
  std::string name;  ///< Of a header, as it was first included.
  std::string file;  ///< In the data folder.
  /// For each name that it includes, that header's position in the unit.
  std::map<std::string, std::size_t> includes;
};

/// What one call built or compiled.
struct Unit {
  enum class Form : std::uint8_t { unknown, source, il, binary };
  Form form{};
  std::string options;
  std::vector<Code> files;  ///< The headers follow the first.
};

struct Program {
  std::vector<Unit> units;
  bool is_linked = false;  ///< Otherwise it has one unit.
  std::string link_options;

  bool has_source() const;
};

/// An array counts its layers along the first axis that its images lack.
struct Image {
  std::uint32_t type = 0;  ///< These three are OpenCL's constants.
  std::uint32_t channel_order = 0;
  std::uint32_t channel_type = 0;
  std::size_t width = 0;
  std::size_t height = 0;
  std::size_t depth = 0;
};

/// Bytes that one or more arguments lead to. No two overlap.
struct Memory {
  enum class Kind : std::uint8_t { unknown, buffer, image, svm };
  Kind kind{};
  std::size_t bytes = 0;
  std::uint64_t flags = 0;  ///< cl_mem_flags, of those that say what a kernel may do.
  Image image;
  std::string before;  ///< Files in the data folder.
  std::string after;   ///< Empty if the process ended before the kernel did.
};

struct Argument {
  enum class Kind : std::uint8_t { unknown, value, memory, local, sampler };
  Kind kind{};
  /// A value's bytes, or a sampler's normalized coordinates, addressing mode and filter mode.
  std::vector<std::uint32_t> value;
  std::size_t memory = 0;  ///< A position in the launch's list.
  std::size_t offset = 0;  ///< Into that.
  std::size_t bytes = 0;   ///< Of the part of that which it may use, or of local memory.
};

struct Launch {
  std::uint64_t version = 0;
  std::string kernel;
  std::uint64_t number = 0;  ///< Among its process's launches of kernels of that name, from 1.
  std::int64_t unix_time_ns = 0;
  std::string device;
  std::string platform;
  std::string driver_version;
  Sizes global_size;
  Sizes local_size;  ///< These two are empty if the program gave none.
  Sizes global_offset;
  Program program;
  std::vector<Argument> arguments;
  std::vector<Memory> memories;
};

std::string to_text(const Launch& launch);
/// Checks only the syntax and the types. Throws std::exception.
Launch parse_launch(std::string_view text);

}  // namespace kernlap::captured
