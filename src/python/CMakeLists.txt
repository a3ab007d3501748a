find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED NO_CMAKE_FIND_ROOT_PATH) # It is only sources, so a cross build can use ours.

# The package has the layout of an installation: bin/ and lib/ lie beside its modules. In a build, they are links.
set(package ${PROJECT_BINARY_DIR}/python/kernlap)
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS kernlap/*.py kernlap/*.pyi kernlap/py.typed)
foreach(target ${sources} ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib)
  cmake_path(GET target FILENAME name)
  file(CREATE_LINK ${target} ${package}/${name} SYMBOLIC)
endforeach()

set(CMAKE_UNITY_BUILD OFF) # For nanobind's own sources, which our warnings do not suit either.
foreach(module traces runtime)
  nanobind_add_module(_${module} STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN kernlap ${module}_module.cpp)
  set_target_properties(_${module} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/${KERNLAP_HELPER_FOLDER})
endforeach()
get_property(targets DIRECTORY PROPERTY BUILDSYSTEM_TARGETS)
list(FILTER targets INCLUDE REGEX "^nanobind")
target_compile_options(${targets} PRIVATE -w)
set_target_properties(${targets} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

target_link_libraries(_traces PRIVATE kernlap_query kernlap_symbols)
target_compile_definitions(_traces PRIVATE KERNLAP_HAS_PROVIDER=$<TARGET_EXISTS:kernlap_ort>)
target_link_libraries(_runtime PRIVATE kernlap_core kernlap_capture kernlap_base OpenCL::OpenCL ${CMAKE_DL_LIBS})

get_property(helpers GLOBAL PROPERTY KERNLAP_HELPERS)
add_custom_target(kernlap_wheel DEPENDS _traces _runtime kernlap_cli ${helpers})
set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
install(TARGETS _traces _runtime DESTINATION kernlap ${in_wheel})
install(TARGETS kernlap_cli DESTINATION kernlap/bin ${in_wheel})
install(TARGETS ${helpers} DESTINATION kernlap/${KERNLAP_HELPER_FOLDER} ${in_wheel})
