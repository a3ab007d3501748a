add_library(kernlap_replay_job STATIC job/job.cpp job/sources.cpp)
target_link_libraries(kernlap_replay_job PUBLIC kernlap_captured_reader PRIVATE nlohmann_json::nlohmann_json)
# Its messages are small, and optimising their conversions takes long.
set_source_files_properties(job/job.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_subdirectory(runner)
add_subdirectory(study)
