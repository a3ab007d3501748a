// How `kernlap run` tells the processes that it starts where to write. These names are not an interface for users.
#pragma once

#include <strings.h>

namespace kernlap::trace {

/// The trace's folder, as an absolute path.
inline constexpr const char* kFolderVariable = "KERNLAP_TRACE";
/// What the names of this run's files begin with.
inline constexpr const char* kPrefixVariable = "KERNLAP_PREFIX";
/// Destination::link and Destination::missed_list.
inline constexpr const char* kLinkVariable = "KERNLAP_LINK";
inline constexpr const char* kMissedListVariable = "KERNLAP_MISSED";
/// The rank of `kernlap run` itself, and its launcher_fingerprint, by which a process sees a launcher inside the run.
inline constexpr const char* kRankVariable = "KERNLAP_RANK";
inline constexpr const char* kLaunchersVariable = "KERNLAP_LAUNCHERS";
/// "PID:PATH". The child of PID, and each program that it becomes through exec, writes its name into the file at PATH.
inline constexpr const char* kWitnessVariable = "KERNLAP_WITNESS";
/// The kinds of annotation to record, as `--annotations` names them, with commas between.
inline constexpr const char* kAnnotationsVariable = "KERNLAP_ANNOTATIONS";
/// Warnings for each process to store in its file, one on each line.
inline constexpr const char* kWarningsVariable = "KERNLAP_WARNINGS";
/// The N of `--sample`. This and the following are absent or empty by default.
inline constexpr const char* kSampleVariable = "KERNLAP_SAMPLE";
/// The host time before which nothing is recorded.
inline constexpr const char* kSinceVariable = "KERNLAP_SINCE";
/// Nanoseconds from the beginning of recording to its end.
inline constexpr const char* kDurationVariable = "KERNLAP_DURATION";
/// 1 if recording waits for the program to start it.
inline constexpr const char* kPausedVariable = "KERNLAP_PAUSED";
/// Asks for call stacks. It is the path of the file in which threads that run Python list themselves, to be sampled.
inline constexpr const char* kStacksVariable = "KERNLAP_STACKS";
/// The launches to capture: "all" or "NAME:N" on each line, where NAME is a shell's pattern.
inline constexpr const char* kCaptureVariable = "KERNLAP_CAPTURE";
/// The most bytes for all of this run's files together, and the path of 8 bytes in which its processes count them.
inline constexpr const char* kMaxSizeVariable = "KERNLAP_MAX_SIZE";
inline constexpr const char* kSizeCounterVariable = "KERNLAP_SIZE_COUNTER";

/// For --keep: the members of Segmenting.
inline constexpr const char* kSegmentChunksVariable = "KERNLAP_SEGMENT_CHUNKS";
inline constexpr const char* kSegmentPeriodVariable = "KERNLAP_SEGMENT_PERIOD";
/// 1 if SUBMIT is not to be read.
inline constexpr const char* kNoSubmitVariable = "KERNLAP_NO_SUBMIT";

/// Whether this value of OMP_TOOL, which may be null, lets an OpenMP runtime call a tool.
inline bool allows_ompt(const char* value) {
  return value == nullptr || *value == '\0' || strcasecmp(value, "enabled") == 0;
}

}  // namespace kernlap::trace
