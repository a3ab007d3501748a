add_executable(kernlap_cli
  capturing.cpp conclude.cpp console.cpp control.cpp device_check.cpp diff.cpp doctor.cpp explain.cpp export.cpp
  launch_choice.cpp main.cpp missed_work.cpp model.cpp other_process.cpp parallel_launch.cpp replay.cpp
  replay_process.cpp report.cpp run.cpp snapshot_trigger.cpp stack_recording.cpp supervisor.cpp top.cpp)
set_target_properties(kernlap_cli PROPERTIES OUTPUT_NAME kernlap)
target_link_libraries(kernlap_cli PRIVATE kernlap_launch kernlap_live kernlap_replay_study kernlap_sample kernlap_symbols
                                          kernlap_cl CLI11::CLI11 OpenCL::OpenCL ${CMAKE_DL_LIBS})
add_dependencies(kernlap_cli kernlap_layer kernlap_preload kernlap_preload_unversioned kernlap_replay_runner
                 kernlap_signal_watch)
# Parsing arguments takes no time, and optimising CLI11 takes a lot.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
kernlap_embed(kernlap_cli check.cl)

if(KERNLAP_BUILD_ONNX)
  add_subdirectory(model_runner)
endif()
