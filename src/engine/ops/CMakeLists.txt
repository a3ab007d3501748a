add_library(kernlap_ops OBJECT
  built_in.cpp cast.cpp concat.cpp constants.cpp convolution.cpp elementwise.cpp epilogue.cpp gpu_tiles.cpp kernel_call.cpp lines.cpp
  matrix.cpp movement.cpp normalise.cpp pool.cpp prior_box.cpp product.cpp reduce.cpp remap.cpp resize.cpp shapes.cpp
  views.cpp window.cpp winograd.cpp)
target_link_libraries(kernlap_ops PRIVATE kernlap_base OpenCL::OpenCL)
file(GLOB kernels CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cl)
kernlap_embed(kernlap_ops ${kernels})
