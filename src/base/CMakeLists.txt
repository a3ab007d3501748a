add_library(kernlap_wording STATIC wording.cpp)
if(KERNLAP_RECORDER_ONLY)
  return()
endif()

add_library(kernlap_base STATIC
  disk_cache.cpp mapped_file.cpp occupancy.cpp options.cpp output_file.cpp status.cpp temporary_path.cpp text.cpp
  ticks.cpp time_text.cpp)
target_link_libraries(kernlap_base PUBLIC kernlap_wording fmt::fmt)
target_include_directories(kernlap_base SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_include_directories(kernlap_base SYSTEM PUBLIC ${OpenCL_INCLUDE_DIRS}) # For its constants alone.

kernlap_test(base_test EMULATED SOURCES occupancy_test.cpp text_test.cpp ticks_test.cpp LIBRARIES kernlap_base)
