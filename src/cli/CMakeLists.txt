add_executable(kernlap_cli
  annotations.cpp capture_environment.cpp capturing.cpp child_process.cpp conclude.cpp console.cpp control.cpp
  device_check.cpp
  diff.cpp doctor.cpp elf.cpp explain.cpp export.cpp launch_choice.cpp main.cpp missed_work.cpp model.cpp
  other_process.cpp parallel_launch.cpp replay.cpp replay_process.cpp report.cpp run.cpp
  sensor_recording.cpp signal_watch.cpp snapshot_trigger.cpp stack_recording.cpp supervisor.cpp top.cpp)
set_target_properties(kernlap_cli PROPERTIES OUTPUT_NAME kernlap)
target_link_libraries(kernlap_cli PRIVATE kernlap_live kernlap_replay_study kernlap_sample kernlap_symbols kernlap_cl
                                          CLI11::CLI11 OpenCL::OpenCL ${CMAKE_DL_LIBS})
target_compile_definitions(kernlap_cli PRIVATE KERNLAP_HELPER_FOLDER="${KERNLAP_HELPER_FOLDER}")
add_dependencies(kernlap_cli kernlap_layer kernlap_preload kernlap_preload_unversioned kernlap_replay_runner)
# Parsing arguments takes no time, and optimising CLI11 takes a lot.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
kernlap_embed(kernlap_cli check.cl)

add_executable(kernlap_signal_watch signal_watch_main.cpp)
kernlap_helper(kernlap_signal_watch)
set_target_properties(kernlap_signal_watch PROPERTIES OUTPUT_NAME signal-watch KERNLAP_NEVER_SANITIZE ON)
target_link_options(kernlap_signal_watch PRIVATE LINKER:--as-needed)
add_dependencies(kernlap_cli kernlap_signal_watch)

if(KERNLAP_BUILD_ONNX)
  add_subdirectory(model_runner)
endif()
