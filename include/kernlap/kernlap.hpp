// All of the C++ API.
#pragma once

#include "kernlap/decoder.hpp"
#include "kernlap/network.hpp"
#include "kernlap/profiler.hpp"
#include "kernlap/queue.hpp"
#include "kernlap/scheduler.hpp"
#include "kernlap/scope.hpp"
#include "kernlap/tracing.hpp"
