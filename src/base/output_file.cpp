#include "base/output_file.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <random>

#include "base/text.hpp"
#include "kernlap/error.hpp"

namespace kernlap {

void write_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write) {
  const std::filesystem::path draft = path.parent_path() / fmt::format(".kernlap-{:08x}", std::random_device{}());
  const auto check = [&](bool good) {
    if (good) return;
    throw Error(fmt::format("cannot write {}: {}. Choose a file in a writable folder with free space.",
                            shell_word(path.string()), describe_errno(errno)));
  };
  try {
    std::ofstream out(draft, std::ios::binary);
    check(out.good());
    write(out);
    out.close();
    check(out.good());
    check(std::rename(draft.c_str(), path.c_str()) == 0);
  } catch (...) {
    std::remove(draft.c_str());
    throw;
  }
}

}  // namespace kernlap
