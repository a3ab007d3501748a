add_library(kernlap_kernels OBJECT
  epilogue.cpp gpu_tiles.cpp kernel_call.cpp lines.cpp matrices.cpp planes.cpp product.cpp remap.cpp shapes.cpp
  window.cpp winograd.cpp)
target_link_libraries(kernlap_kernels PRIVATE kernlap_base OpenCL::OpenCL)
file(GLOB kernels CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cl)
kernlap_embed(kernlap_kernels ${kernels})
