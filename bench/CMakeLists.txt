set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
find_package(benchmark REQUIRED)

add_executable(launch_loop launch_loop.cpp)
target_link_libraries(launch_loop PRIVATE OpenCL::OpenCL fmt::fmt)
kernlap_embed(launch_loop spin.cl)

add_executable(own_cost own_cost.cpp)
target_link_libraries(own_cost PRIVATE OpenCL::OpenCL)

add_executable(library_cost library_cost.cpp)
target_link_libraries(library_cost PRIVATE kernlap OpenCL::OpenCL TBB::tbb benchmark::benchmark)
kernlap_embed(library_cost spin.cl)

add_executable(executor_cost executor_cost.cpp)
target_link_libraries(executor_cost PRIVATE kernlap OpenCL::OpenCL)
kernlap_embed(executor_cost spin.cl)

add_executable(planted planted.cpp)
target_link_libraries(planted PRIVATE kernlap OpenCL::OpenCL)
kernlap_embed(planted planted.cl)

if(KERNLAP_BUILD_ONNX)
  foreach(program network_run network_start)
    add_executable(${program} ${program}.cpp)
    target_link_libraries(${program} PRIVATE kernlap fmt::fmt)
  endforeach()
endif()
