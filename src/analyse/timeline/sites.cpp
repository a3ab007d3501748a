#include "analyse/timeline/sites.hpp"

namespace kernlap::timeline {
namespace {

using Texts = std::initializer_list<std::string_view>;

bool holds_any(std::string_view text, Texts parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}
bool starts_with_any(std::string_view text, Texts starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

/// From the best site to the worst.
enum class Merit : std::uint8_t { own_line, own_name, library_line, library_name, address, plumbing, unknown };

/// Such a frame is on every stack, or only passes a call on.
bool is_plumbing(const Frame& frame) {
  if (frame.is_python()) return frame.file.starts_with('<') || base_name(frame.file) == "runpy.py";
  return is_interpreter(frame.module) || frame.function == "_start" ||
         starts_with_any(base_name(frame.module),
                         {"libc.so", "libc-", "libm.so", "libstdc++", "libc++", "libgcc_s", "libpthread", "ld-linux",
                          "libffi", "_ctypes.", "libgomp", "libomp", "libasan", "libtsan", "[vdso]"}) ||
         starts_with_any(frame.function, {"cl::", "std::", "__gnu_cxx::", "boost::compute::"}) ||
         holds_any(frame.file, {"/include/c++/", "/CL/cl", "/CL/opencl.h", "/boost/compute/", "/rustc/"}) ||
         starts_with_any(base_name(frame.file), {"opencl.hpp", "cl2.hpp", "cl.hpp"});
}

bool is_installed(const Frame& frame) {
  const Texts packages{"/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3", "/.cargo/registry/"};
  const Texts system{
      "/usr/bin/",           "/usr/lib",        "/lib/",     "/lib64/",    "/usr/local/lib", "/usr/include/",
      "/usr/local/include/", "/usr/local/cuda", "/opt/rocm", "/opt/intel/"};
  return std::ranges::any_of(
             std::array{&frame.file, &frame.module},
             [&](const auto* path) { return holds_any(*path, packages) || starts_with_any(*path, system); }) ||
         base_name(frame.module).starts_with("libkernlap.so");
}

bool matches(const Frame& frame, const std::vector<std::string>& parts) {
  return std::ranges::any_of(parts, [&](const std::string& part) {
    return holds_any(frame.file, {part}) || holds_any(frame.module, {part}) || holds_any(frame.function, {part});
  });
}

Merit merit_of(const Frame& frame, const SiteRule& rule) {
  if (frame.is_unknown()) return Merit::unknown;
  if (matches(frame, rule.own_code)) return Merit::own_line;
  const bool is_library = matches(frame, rule.library_code);
  // A script that is in no file, as after `python -c`. Code that a library generates has other names, or is called by
  // it.
  if (!is_library && frame.function == "<module>" && (frame.file == "<string>" || frame.file == "<stdin>"))
    return Merit::own_name;
  if (is_plumbing(frame)) return Merit::plumbing;
  if (frame.function.empty() && frame.line == 0) return Merit::address;
  if (is_library || is_installed(frame)) return frame.line != 0 ? Merit::library_line : Merit::library_name;
  return frame.line != 0 ? Merit::own_line : Merit::own_name;
}

}  // namespace

bool is_interpreter(std::string_view module) { return starts_with_any(base_name(module), {"python3", "libpython3"}); }

void choose_sites(Process& process, const SiteRule& rule) {
  std::vector<Merit> merits;
  merits.reserve(process.frames.size());
  for (const Frame& frame : process.frames) merits.push_back(merit_of(frame, rule));
  for (Stack& stack : process.stacks) {
    if (stack.frames.empty()) continue;
    const auto best = std::ranges::min_element(stack.frames, {}, [&](Index frame) { return merits[frame]; });
    stack.site = stack.frames[std::clamp<std::ptrdiff_t>(best - stack.frames.begin() + rule.steps_up, 0,
                                                         std::ssize(stack.frames) - 1)];
    stack.site_is_own = merits[*best] == Merit::own_line;
  }
}

}  // namespace kernlap::timeline
