add_library(kernlap_scope OBJECT scope.cpp)
target_link_libraries(kernlap_scope PRIVATE kernlap_capture)
