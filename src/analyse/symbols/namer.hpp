#pragma once

#include "analyse/timeline/stack_loader.hpp"

namespace kernlap::symbols {

/// Names addresses from the files on this machine. With `may_download`, it also asks the debuginfod servers in
/// DEBUGINFOD_URLS. Without, it removes that variable at its first use, when there must be no other thread.
timeline::Namer make_namer(bool may_download = false);

}  // namespace kernlap::symbols
