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

add_executable(own_tools own_tools.cpp)
target_compile_options(own_tools PRIVATE -fopenmp)
target_link_libraries(own_tools PRIVATE ${KERNLAP_LIBOMP} ${CMAKE_DL_LIBS})

# Give others' places with CMAKE_PREFIX_PATH.
file(GLOB clang_headers /usr/lib/llvm-*/lib/clang/*/include)
find_path(KERNLAP_NVTX_HEADERS nvtx3/nvToolsExt.h PATHS /usr/local/cuda/include)
find_path(KERNLAP_ITT_HEADERS ittnotify.h)
find_path(KERNLAP_ITT_CONFIG_HEADERS ittnotify_config.h PATH_SUFFIXES src/ittnotify)
find_file(KERNLAP_OMPT_HEADER omp-tools.h PATHS ${clang_headers})
add_library(annotation_layouts OBJECT layouts.cpp)
foreach(interface NVTX ITT ITT_CONFIG)
  if(KERNLAP_${interface}_HEADERS)
    target_compile_definitions(annotation_layouts PRIVATE KERNLAP_HAS_${interface})
    target_compile_options(annotation_layouts PRIVATE -idirafter${KERNLAP_${interface}_HEADERS})
  endif()
endforeach()
if(KERNLAP_OMPT_HEADER) # By its path, because the headers beside it would replace the compiler's own.
  target_compile_definitions(annotation_layouts PRIVATE KERNLAP_HAS_OMPT="${KERNLAP_OMPT_HEADER}")
endif()
