# It holds the library's code but not its hooks, so that nothing stands between a network and the driver while its
# latency is measured.
add_executable(kernlap_model_runner arguments.cpp main.cpp npy.cpp peaks.cpp)
set_target_properties(kernlap_model_runner PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
target_link_libraries(kernlap_model_runner PRIVATE
  kernlap_cl kernlap_scope kernlap_sync kernlap_sched kernlap_graph kernlap_network kernlap_ops kernlap_onnx
  kernlap_base kernlap_capture OpenCL::OpenCL)
kernlap_embed(kernlap_model_runner peaks.cl)
add_dependencies(kernlap_cli kernlap_model_runner)
