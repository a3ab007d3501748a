include_directories(SYSTEM ${OpenCL_INCLUDE_DIRS})
add_compile_options(-Og)

add_executable(annotated annotated.cpp)
target_link_libraries(annotated PRIVATE kernlap scenario_session Threads::Threads ${CMAKE_DL_LIBS})

if(KERNLAP_SANITIZE)
  return()
endif()

add_executable(tbb_loop tbb_loop.cpp)
target_link_libraries(tbb_loop PRIVATE kernlap TBB::tbb)

# By name, because the tests are about which runtime it has.
find_library(KERNLAP_LIBOMP libomp.so.5 REQUIRED)
add_library(openmp_loop OBJECT openmp_loop.cpp)
target_compile_options(openmp_loop PRIVATE -fopenmp)
target_link_libraries(openmp_loop PUBLIC kernlap scenario_session)
add_executable(openmp_llvm)
target_link_libraries(openmp_llvm PRIVATE openmp_loop ${KERNLAP_LIBOMP})
add_executable(openmp_gnu)
target_link_libraries(openmp_gnu PRIVATE openmp_loop gomp)

find_path(KERNLAP_OPENCV_HEADERS opencv2/dnn.hpp PATH_SUFFIXES opencv4 REQUIRED)
add_executable(opencv_net opencv_net.cpp)
target_include_directories(opencv_net SYSTEM PRIVATE ${KERNLAP_OPENCV_HEADERS})
target_link_libraries(opencv_net PRIVATE opencv_dnn opencv_core)
