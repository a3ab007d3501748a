#pragma once

#include "engine/network/plan.hpp"

struct kernlap::Run::Shared {
  Device device;
  Event shaped = {};  ///< Once `started` is filled in.
  network::Started started = {};
};
