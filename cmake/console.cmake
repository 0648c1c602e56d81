# Writes the console's files, and the system's dygraphs, as the entries of a C++ map.
find_path(DYGRAPHS_FOLDER dygraph.min.js PATHS /usr/share/javascript/dygraphs REQUIRED)
file(GLOB console_files CONFIGURE_DEPENDS console/*.html console/*.js console/*.css console/*.svg)
list(APPEND console_files ${DYGRAPHS_FOLDER}/dygraph.min.js ${DYGRAPHS_FOLDER}/dygraph.css)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${console_files})

set(entries "")
foreach(file ${console_files})
  cmake_path(GET file FILENAME name)
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND entries "{\"/console/${name}\", \"${escaped}\"sv},\n")
endforeach()
file(CONFIGURE OUTPUT generated/console_files.inc CONTENT "@entries@" @ONLY)
set_source_files_properties(daemon/http/console_files.cpp PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated
                                                                     COMPILE_OPTIONS -Wno-overlength-strings)
