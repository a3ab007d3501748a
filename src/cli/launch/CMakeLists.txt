# A build of the recorder alone has this too, so it uses no library but the standard ones.
add_library(kernlap_launch STATIC
  annotations.cpp capture_environment.cpp child_process.cpp elf.cpp sensor_recording.cpp sensors.cpp signal_watch.cpp)
target_link_libraries(kernlap_launch PUBLIC kernlap_trace_folder Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(kernlap_launch PRIVATE KERNLAP_HELPER_FOLDER="${KERNLAP_HELPER_FOLDER}")

add_executable(kernlap_signal_watch signal_watch_main.cpp)
kernlap_helper(kernlap_signal_watch)
set_target_properties(kernlap_signal_watch PROPERTIES OUTPUT_NAME signal-watch KERNLAP_NEVER_SANITIZE ON)
target_link_options(kernlap_signal_watch PRIVATE LINKER:--as-needed)

# With the tests, it lies beside the whole command under another name.
if(KERNLAP_RECORDER_ONLY OR KERNLAP_BUILD_TESTS)
  add_executable(kernlap_recorder recorder_main.cpp)
  target_link_libraries(kernlap_recorder PRIVATE kernlap_launch)
endif()
if(KERNLAP_RECORDER_ONLY)
  set_target_properties(kernlap_recorder PROPERTIES OUTPUT_NAME kernlap)
  target_link_options(kernlap_recorder PRIVATE -static-libstdc++)
endif()
