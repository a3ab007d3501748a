kernlap_guest_library(kernlap_annotate exports.map
  guest.cpp hidden_symbol.cpp itt.cpp names.cpp nvtx.cpp ompt.cpp opencv.cpp ranges.cpp)
target_link_libraries(kernlap_annotate PRIVATE kernlap_capture Threads::Threads ${CMAKE_DL_LIBS})

# Apart, because merely loading it replaces some of OpenCV's functions.
kernlap_guest_library(kernlap_opencv opencv.map opencv_exports.cpp)
target_link_libraries(kernlap_opencv PRIVATE kernlap_annotate)

# Whatever needs the preloaded library to run a program needs these too.
add_dependencies(kernlap_preload kernlap_opencv)
