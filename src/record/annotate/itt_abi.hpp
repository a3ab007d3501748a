// The layouts of ITT's collector interface, so that kernlap builds without ITT's headers.
#pragma once

#include <pthread.h>

#include <array>
#include <cstdint>

namespace kernlap::annotate {

struct IttDomain {
  int enabled = 1;
  const char* name = nullptr;
  std::array<void*, 2> reserved{};
  const IttDomain* ours =
      nullptr;  ///< In one made before we were loaded: what its name gives now. ITT leaves it to us.
  IttDomain* next = nullptr;
};

struct IttId {
  std::array<std::uint64_t, 3> words;
};

struct IttFunction {
  const char* name;  ///< Null after the last.
  void** pointer;
  void* initialiser;
  void* absent;  ///< What the pointer holds when the collector lacks the function.
  int group;
};

/// The beginning of the static part's state.
struct IttGlobal {
  std::array<unsigned char, 8> magic;
  std::array<long, 6> versions_and_flags;
  pthread_mutex_t mutex;
  void* library;
  void* error_handler;
  const char** path;
  IttFunction* functions;
  IttGlobal* next;
  void* threads;
  IttDomain* domains;  ///< Those made before we were loaded.
};

}  // namespace kernlap::annotate
