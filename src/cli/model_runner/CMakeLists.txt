add_library(kernlap_npy OBJECT npy.cpp)
target_include_directories(kernlap_npy SYSTEM PRIVATE ${LIBZIP_INCLUDE_DIR})
target_link_libraries(kernlap_npy PRIVATE kernlap_base ${LIBZIP_LIBRARY})

# The library's code without its hooks, so that nothing stands between a network and the driver while its latency is
# measured.
add_library(kernlap_networks INTERFACE)
foreach(module cl scope sync sched graph registry kernels units terms ops composed_ops host_ops passes network onnx npy)
  target_link_libraries(kernlap_networks INTERFACE kernlap_${module} $<TARGET_OBJECTS:kernlap_${module}>)
endforeach()
target_link_libraries(kernlap_networks INTERFACE kernlap_base kernlap_capture OpenCL::OpenCL)

add_executable(kernlap_model_runner arguments.cpp decode.cpp inputs.cpp main.cpp measure.cpp)
kernlap_helper(kernlap_model_runner)
target_link_libraries(kernlap_model_runner PRIVATE kernlap_networks kernlap_peaks)
add_dependencies(kernlap_cli kernlap_model_runner)
