add_library(kernlap_units OBJECT chain.cpp instructions.cpp unit_product.cpp)
target_link_libraries(kernlap_units PRIVATE kernlap_base OpenCL::OpenCL)
file(GLOB kernels CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cl)
kernlap_embed(kernlap_units ${kernels})
