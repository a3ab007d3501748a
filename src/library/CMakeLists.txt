add_library(kernlap_c_api OBJECT c_events.cpp c_traces.cpp tracing.cpp)
target_link_libraries(kernlap_c_api PRIVATE kernlap_query kernlap_capture OpenCL::OpenCL)
set(modules
  kernlap_c_api kernlap_cl kernlap_scope kernlap_sync kernlap_sched kernlap_graph kernlap_registry kernlap_kernels
  kernlap_units kernlap_terms kernlap_ops kernlap_composed_ops kernlap_host_ops kernlap_passes kernlap_network)
if(KERNLAP_BUILD_ONNX)
  add_library(kernlap_c_networks OBJECT c_networks.cpp)
  target_link_libraries(kernlap_c_networks PRIVATE kernlap_base)
  list(APPEND modules kernlap_c_networks kernlap_session kernlap_onnx)
endif()

add_library(kernlap SHARED startup.cpp)
add_library(kernlap::kernlap ALIAS kernlap)
set_target_properties(kernlap PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(kernlap PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(kernlap INTERFACE cxx_std_20)
target_link_libraries(kernlap PRIVATE kernlap_interposer kernlap_instrument ${modules} ${CMAKE_DL_LIBS})
# After libkernlap on a program's link line, which is the order that the instruments need.
target_link_libraries(kernlap INTERFACE OpenCL::OpenCL)
# Its completion thread never ends, so it must never be unloaded.
target_link_options(kernlap PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,-z,nodelete,-z,defs)
add_dependencies(kernlap kernlap_layer)
kernlap_describe_abi(kernlap kernlap_c_api kernlap_cl kernlap_scope kernlap_sync kernlap_sched kernlap_instrument kernlap_graph
                     kernlap_registry kernlap_network kernlap_onnx)

# The C API without the hooks, for Python and ONNX Runtime. They share it, so that scopes of one hold layers of the other.
if(KERNLAP_BUILD_PYTHON OR TARGET kernlap_ort)
  add_library(kernlap_core SHARED core_startup.cpp)
  kernlap_helper(kernlap_core)
  set_target_properties(kernlap_core PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/core.map)
  target_link_libraries(kernlap_core PRIVATE ${modules} $<TARGET_NAME_IF_EXISTS:kernlap_ort> OpenCL::OpenCL)
  target_link_options(kernlap_core PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/core.map,-z,nodelete,-z,defs)
  add_dependencies(kernlap_core kernlap_layer)
endif()
