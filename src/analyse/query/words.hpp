// The words by which users choose an analysis, on the command line and through the APIs alike.
#pragma once

#include "analyse/compare/diff.hpp"
#include "analyse/predict/what_if.hpp"

namespace kernlap::query {

template <class Value>
using Words = std::vector<std::pair<std::string, Value>>;

inline const Words<analysis::Subject> kSubjects = [] {
  Words<analysis::Subject> words;
  for (const char* name : analysis::kSubjectNames)
    words.emplace_back(name, static_cast<analysis::Subject>(words.size()));
  return words;
}();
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
