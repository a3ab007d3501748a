# What needs no device.
add_library(kernlap_replay_parts STATIC compare.cpp compiler_reports.cpp ptx.cpp)
target_link_libraries(kernlap_replay_parts PUBLIC kernlap_replay_job PRIVATE nlohmann_json::nlohmann_json)

add_executable(kernlap_replay_runner
  builder.cpp element_types.cpp inspection.cpp line_counter.cpp main.cpp simulation.cpp stage.cpp timing.cpp)
kernlap_helper(kernlap_replay_runner)
target_link_libraries(kernlap_replay_runner PRIVATE kernlap_replay_parts kernlap_peaks kernlap_cl OpenCL::OpenCL
                                                    ${CMAKE_DL_LIBS})
# The program is its own plugin for Oclgrind.
target_link_options(kernlap_replay_runner PRIVATE
                    LINKER:--export-dynamic-symbol=initializePlugins,--export-dynamic-symbol=releasePlugins)

kernlap_test(replay_test ONE_THREAD SOURCES compare_test.cpp compiler_reports_test.cpp ptx_test.cpp LIBRARIES kernlap_replay_parts)
if(TARGET replay_test)
  find_program(KERNLAP_CLANG clang REQUIRED)
  set(amd_source ${CMAKE_CURRENT_SOURCE_DIR}/compiler_reports_test.cl)
  set(amd_object ${CMAKE_CURRENT_BINARY_DIR}/amd_kernels.co)
  add_custom_command(OUTPUT ${amd_object} DEPENDS ${amd_source}
                     COMMAND ${KERNLAP_CLANG} -c -O2 -target amdgcn-amd-amdhsa -mcpu=gfx906 -nogpulib ${amd_source} -o ${amd_object})
  target_sources(replay_test PRIVATE ${amd_object})
  target_compile_definitions(replay_test PRIVATE KERNLAP_AMD_OBJECT="${amd_object}")
endif()
