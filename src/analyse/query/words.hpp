// The words by which users choose an analysis, on the command line and through the APIs alike.
#pragma once

#include "analyse/compare/diff.hpp"
#include "analyse/predict/what_if.hpp"

namespace kernlap::query {

template <class Value>
using Words = std::vector<std::pair<std::string, Value>>;

inline const Words<analysis::Subject> kSubjects{{"kernel", analysis::Subject::kernel},
                                                {"layer", analysis::Subject::layer},
                                                {"transfer", analysis::Subject::transfer},
                                                {"api", analysis::Subject::api},
                                                {"task", analysis::Subject::task},
                                                {"queue", analysis::Subject::queue},
                                                {"build", analysis::Subject::build},
                                                {"memory", analysis::Subject::memory},
                                                {"process", analysis::Subject::process},
                                                {"site", analysis::Subject::site},
                                                {"gap", analysis::Subject::gap}};
inline const Words<std::optional<analysis::Phase>> kPhases{{"setup", analysis::kSetup},
                                                           {"warm-up", analysis::kWarmUp},
                                                           {"steady", analysis::kSteady},
                                                           {"teardown", analysis::kTeardown}};
inline const Words<std::optional<analysis::Per>> kUnitsOfWork{
    {"launch", analysis::Per::launch}, {"iteration", analysis::Per::iteration}, {"run", analysis::Per::run}};

inline const std::vector<std::string> kReportSplits{"size", "options", "device", "process", "phase", "site"};
inline const std::vector<std::string> kDiffSplits{"size", "options", "device"};

analysis::Split split_of(const std::vector<std::string>& words);
/// From NAME=FACTOR. Throws Error for anything else.
analysis::WhatIf parse_what_if(const std::string& text);

}  // namespace kernlap::query
