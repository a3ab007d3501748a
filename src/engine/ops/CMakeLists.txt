add_library(kernlap_ops OBJECT
  attention.cpp built_in.cpp cache.cpp cast.cpp channels_last.cpp concat.cpp constants.cpp convolution.cpp
  elementwise.cpp few_rows.cpp gather.cpp map.cpp matrix.cpp movement.cpp normalise.cpp pool.cpp prior_box.cpp recurrent.cpp
  reduce.cpp resize.cpp rotary.cpp views.cpp)
target_link_libraries(kernlap_ops PRIVATE kernlap_base OpenCL::OpenCL)
file(GLOB kernels CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cl)
kernlap_embed(kernlap_ops ${kernels})

add_subdirectory(composed)
add_subdirectory(host)
