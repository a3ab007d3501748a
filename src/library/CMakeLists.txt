add_library(kernlap SHARED c_api.cpp startup.cpp tracing.cpp)
add_library(kernlap::kernlap ALIAS kernlap)
set_target_properties(kernlap PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(kernlap PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(kernlap INTERFACE cxx_std_20)
target_link_libraries(kernlap PRIVATE
  kernlap_interposer kernlap_cl kernlap_scope kernlap_sync kernlap_sched kernlap_instrument kernlap_graph
  kernlap_registry kernlap_kernels kernlap_units kernlap_terms kernlap_ops kernlap_composed_ops kernlap_host_ops
  kernlap_passes kernlap_network $<TARGET_NAME_IF_EXISTS:kernlap_onnx> ${CMAKE_DL_LIBS})
# After libkernlap on a program's link line, which is the order that the instruments need.
target_link_libraries(kernlap INTERFACE OpenCL::OpenCL)
# Its completion thread never ends, so it must never be unloaded.
target_link_options(kernlap PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,-z,nodelete,-z,defs)
add_dependencies(kernlap kernlap_layer)
kernlap_describe_abi(kernlap kernlap_cl kernlap_scope kernlap_sync kernlap_sched kernlap_instrument kernlap_graph
                     kernlap_registry kernlap_network kernlap_onnx)
