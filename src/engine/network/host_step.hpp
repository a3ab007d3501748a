#pragma once

#include "kernlap/registry.hpp"

namespace kernlap::network {

/// Has `step` read its inputs back, run a host implementation as a task, and write its outputs to the device.
void prepare_on_host(Step& step, const Implementation& implementation, std::shared_ptr<Scheduler> scheduler);

}  // namespace kernlap::network
