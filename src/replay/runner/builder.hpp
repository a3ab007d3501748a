// Builds a capture's program. It writes the headers into the current folder.
#pragma once

#include <CL/cl.h>

#include "kernlap/device.hpp"
#include "replay/job/sources.hpp"

namespace kernlap::replay {

class BuildFailure : public Error {
 public:
  BuildFailure(const std::string& message, std::string its_log) : Error(message), log(std::move(its_log)) {}
  std::string log;
};

/// What a task adds to a build. With any, or with a variant's changes, lines are named as in SourceFile. With none, the
/// driver gets just what the program gave it, and may have that in its cache.
struct Additions {
  std::string options;
  std::string prologue;  ///< For each unit.
  std::string epilogue;  ///< For the first that names the kernel.
};

class Builder {
 public:
  Builder(const Device& device, const captured::Shelf& shelf, const captured::Launch& launch, const Variant& variant);

  /// Throws BuildFailure.
  Program build(const Additions& additions = {}) const;
  Program build_binary(std::string_view binary) const;
  std::string log_of(const Program& program) const;

  bool has_source() const;

 private:
  Program create(const SourceUnit& unit, const Additions& additions) const;
  std::string prepare(const SourceUnit& unit, std::size_t file, const std::string& headers) const;
  std::string options_for(const SourceUnit& unit, const Additions& additions) const;
  void check_build(cl_int status, const Program& program) const;

  const Device& device_;
  const captured::Launch& launch_;
  const Variant variant_;
  const std::vector<SourceUnit> units_;
};

/// That of a program's one device; empty if the driver gives none.
std::string binary_of(const Program& program);

/// Ready for its arguments.
struct BuiltKernel {
  BuiltKernel(const Device& device, const Program& program, const std::string& name, const Variant& variant);

  Kernel kernel;
  Sizes local_size;
  bool requires_local_size = false;
};

}  // namespace kernlap::replay
