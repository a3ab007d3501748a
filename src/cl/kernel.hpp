#pragma once

#include <mutex>

#include "kernlap/device.hpp"

namespace kernlap {

struct Kernel::Shared {
  Handle<cl_kernel> kernel;
  std::string name;
  std::mutex arguments_mutex;  ///< Held from setting the arguments until the launch is enqueued.
};

}  // namespace kernlap
