# What `cmake --install` and `cpack` put where. Every path inside the tree is relative, so the tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

function(kernlap_relative_path result from to)
  cmake_path(ABSOLUTE_PATH from BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(RELATIVE_PATH to BASE_DIRECTORY ${from} OUTPUT_VARIABLE path)
  set(${result} ${path} PARENT_SCOPE)
endfunction()

kernlap_install_helpers()

kernlap_relative_path(to_helpers ${CMAKE_INSTALL_LIBDIR} ${KERNLAP_HELPER_FOLDER})
set_target_properties(kernlap PROPERTIES INSTALL_RPATH $ORIGIN/${to_helpers})
install(TARGETS kernlap EXPORT kernlap INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/kernlap TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/kernlap)
install(EXPORT kernlap NAMESPACE kernlap:: FILE kernlap-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(kernlap-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES packaging/kernlap-config.cmake ${PROJECT_BINARY_DIR}/kernlap-config-version.cmake
        DESTINATION ${package_folder})

kernlap_relative_path(to_headers ${CMAKE_INSTALL_LIBDIR} ${CMAKE_INSTALL_INCLUDEDIR})
configure_file(packaging/kernlap.pc.in kernlap.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/kernlap.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/kernlap RENAME copyright)
if(KERNLAP_BUILD_CLI)
  # Not CMAKE_INSTALL_BINDIR: the command finds its helpers from where it is.
  install(TARGETS kernlap_cli DESTINATION bin)
  install(FILES packaging/kernlap.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES packaging/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME kernlap)
  install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/kernlap)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The kernlap developers" CACHE STRING "The package's maintainer")
  set(CPACK_PACKAGE_DESCRIPTION "It shows where any OpenCL program spends its time, kernel by kernel and layer by layer.
This package has the kernlap command, the library and its headers.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  # dpkg knows nothing of a sysroot's libraries, so CPACK_DEBIAN_PACKAGE_DEPENDS must then name their packages.
  if(NOT CMAKE_SYSROOT)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  endif()
  set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/packaging/triggers)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ocl-icd-opencl-dev, oclgrind")
  include(CPack)
endif()
