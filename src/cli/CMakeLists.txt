add_executable(kernlap_cli
  annotations.cpp capture_environment.cpp child_process.cpp conclude.cpp console.cpp device_check.cpp diff.cpp doctor.cpp
  elf.cpp explain.cpp export.cpp main.cpp model.cpp parallel_launch.cpp report.cpp run.cpp)
set_target_properties(kernlap_cli PROPERTIES OUTPUT_NAME kernlap)
target_link_libraries(kernlap_cli PRIVATE kernlap_export kernlap_cl CLI11::CLI11 OpenCL::OpenCL ${CMAKE_DL_LIBS})
target_compile_definitions(kernlap_cli PRIVATE KERNLAP_HELPER_FOLDER="${KERNLAP_HELPER_FOLDER}")
add_dependencies(kernlap_cli kernlap_layer kernlap_preload kernlap_preload_unversioned)
# Parsing arguments takes no time, and optimising CLI11 takes a lot.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
kernlap_embed(kernlap_cli check.cl)

if(KERNLAP_BUILD_ONNX)
  add_subdirectory(model_runner)
endif()
