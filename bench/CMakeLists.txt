add_executable(launch_loop launch_loop.cpp)
target_link_libraries(launch_loop PRIVATE OpenCL::OpenCL fmt::fmt)
set_target_properties(launch_loop PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
kernlap_embed(launch_loop spin.cl)
