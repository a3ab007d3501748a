// FUZZER COUNT SEED FILE...
//
// Stands in for libFuzzer, which g++ lacks: gives the target each file, and then COUNT seeded mutations of them. The
// input being tried is in the file `input`, so that it survives a crash.
#include <array>
#include <fstream>
#include <iostream>
#include <random>
#include <sstream>
#include <vector>

#include "input_file.hpp"

namespace {

std::mt19937& generator() {
  static std::mt19937 instance;
  return instance;
}

void mutate(std::string& bytes) {
  std::mt19937& random = generator();
  using namespace std::string_view_literals;
  constexpr std::array kEdges{
      "\0"sv, "\1"sv, "\x7f"sv, "\xff"sv, "\xff\xff\xff\x7f"sv, "\xff\xff\xff\xff\xff\xff\xff\xff\x1f"sv};
  const std::size_t at = random() % (bytes.size() + 1);
  const std::string_view edge = kEdges.at(random() % kEdges.size());
  switch (random() % 8) {
    case 0: bytes.erase(at, 1U << random() % 16); break;
    case 1: bytes.insert(at, bytes.substr(random() % (at + 1), random() % 64)); break;
    case 2:
    case 3: bytes.replace(at, edge.size(), edge); break;
    default:
      if (at < bytes.size()) bytes[at] = static_cast<char>(bytes[at] ^ 1 << random() % 8);
  }
}

void try_input(const std::string& bytes) {
  std::ofstream("input", std::ios::binary) << bytes;
  LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
}

}  // namespace

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most) {
  std::string bytes(data, data + size);
  mutate(bytes);
  return bytes.copy(reinterpret_cast<char*>(data), most);
}

int main(int argc, char** argv) {
  if (argc < 4) {
    std::cerr << "usage: FUZZER COUNT SEED FILE...\n";
    return 2;
  }
  std::vector<std::string> seeds;
  for (int index = 3; index < argc; ++index)
    try_input(seeds.emplace_back((std::ostringstream() << std::ifstream(argv[index]).rdbuf()).str()));
  std::mt19937& random = generator();
  random.seed(std::atol(argv[2]));
  for (long left = std::atol(argv[1]); left > 0; --left) {
    std::string bytes = seeds[random() % seeds.size()];
    for (auto changes = 1 + random() % 3; changes > 0; --changes) {
      const std::size_t size = bytes.size();
      bytes.resize(size + 1024);
      auto* data = reinterpret_cast<std::uint8_t*>(bytes.data());
      bytes.resize(LLVMFuzzerCustomMutator != nullptr
                       ? LLVMFuzzerCustomMutator(data, size, bytes.size(), static_cast<unsigned>(random()))
                       : LLVMFuzzerMutate(data, size, bytes.size()));
    }
    try_input(bytes);
  }
}
