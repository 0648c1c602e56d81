# Compiles the files of the web pages in: the console's with the system's dygraphs, and those of a run's report.

# Writes the files as the entries of a C++ map, which `source` includes as NAME.inc.
function(compile_in name source prefix)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(entries "")
  foreach(file ${ARGN})
    cmake_path(GET file FILENAME file_name)
    file(READ ${file} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND entries "{\"${prefix}${file_name}\", \"${escaped}\"sv},\n")
  endforeach()
  file(CONFIGURE OUTPUT generated/${name}.inc CONTENT "@entries@" @ONLY)
  set_source_files_properties(${source} PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated
                                                   COMPILE_OPTIONS -Wno-overlength-strings SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

find_path(DYGRAPHS_FOLDER dygraph.min.js PATHS /usr/share/javascript/dygraphs REQUIRED)
file(GLOB console_files CONFIGURE_DEPENDS console/*.html console/*.js console/*.css console/*.svg)
compile_in(console_files daemon/http/console_files.cpp /console/ ${console_files} ${DYGRAPHS_FOLDER}/dygraph.min.js
           ${DYGRAPHS_FOLDER}/dygraph.css)

file(GLOB report_files CONFIGURE_DEPENDS daemon/cli/report/page/*)
compile_in(report_files daemon/cli/report/html_page.cpp "" ${report_files})
