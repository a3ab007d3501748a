#include "base/output_file.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <random>

#include "base/descriptor.hpp"
#include "base/text.hpp"
#include "kernlap/error.hpp"

namespace kernlap {

void fail_to_write(const std::filesystem::path& path, std::string_view cause) {
  throw Error(fmt::format("cannot write {}: {}. Choose a file in a writable folder with free space.",
                          shell_word(path.string()), cause));
}

void replace_file(const std::filesystem::path& path, const std::function<void(const std::filesystem::path&)>& write) {
  const std::filesystem::path draft = path.parent_path() / fmt::format(".kernlap-{:08x}", std::random_device{}());
  if (!Descriptor(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL)) fail_to_write(path, describe_errno(errno));
  try {
    write(draft);
    std::error_code none_yet;
    if (const auto old = std::filesystem::status(path, none_yet); is_regular_file(old))
      std::filesystem::permissions(draft, old.permissions(), none_yet);
    if (std::rename(draft.c_str(), path.c_str()) != 0) fail_to_write(path, describe_errno(errno));
  } catch (...) {
    std::remove(draft.c_str());
    throw;
  }
}

void write_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write) {
  replace_file(path, [&](const std::filesystem::path& draft) {
    std::ofstream out(draft, std::ios::binary);
    write(out);
    out.close();
    if (!out.good()) fail_to_write(path, describe_errno(errno));
  });
}

}  // namespace kernlap
