// A file in the data folder is named after its contents, so equal contents are stored once, and damage shows.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace kernlap::captured {

inline constexpr std::size_t kDigestLength = 32;

/// XXH3's 128 bits, in hexadecimal.
class Digest {
 public:
  Digest();
  ~Digest();
  void add(std::string_view bytes);
  std::string text() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::string digest_of(std::string_view bytes);

}  // namespace kernlap::captured
