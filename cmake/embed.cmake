# libdecant. Its SOVERSION is the DECANT_ABI of its header.
file(GLOB embed_sources CONFIGURE_DEPENDS daemon/embed/*.cpp)
set(embed_exports ${PROJECT_SOURCE_DIR}/daemon/embed/exports.map)
add_library(libdecant SHARED ${embed_sources})
compile_by_folder(libdecant)
target_link_libraries(libdecant PRIVATE decant_runtime)
target_include_directories(libdecant INTERFACE daemon/embed)
target_compile_definitions(libdecant PRIVATE DECANT_VERSION="${PROJECT_VERSION}")
target_link_options(libdecant PRIVATE LINKER:--version-script=${embed_exports},--as-needed)
set_target_properties(libdecant PROPERTIES OUTPUT_NAME decant SOVERSION 1 LINK_DEPENDS ${embed_exports}
                                           PUBLIC_HEADER daemon/embed/decant.h)
