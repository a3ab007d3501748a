add_library(kernlap_live STATIC follower.cpp keeper.cpp top_view.cpp)
target_link_libraries(kernlap_live PUBLIC kernlap_export)
