find_package(Catch2 REQUIRED)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)

# Sanitizers are twenty times slower, and are there to find faults of memory, for which fewer cases do.
if(DECANT_SANITIZE)
  set(property_cases 3)
  set(calibration_part "5 stages")
else()
  set(property_cases 30)
endif()

add_library(harness STATIC unit/harness.cpp)
target_link_libraries(harness PUBLIC decant_daemon)

file(GLOB calibration_sources CONFIGURE_DEPENDS accuracy/calibration/*.cpp)
add_executable(calibrate ${calibration_sources})
target_link_libraries(calibrate PRIVATE harness)
compile_by_folder(calibrate)
add_test(NAME accuracy/calibration COMMAND calibrate --quick ${calibration_part})
set_tests_properties(accuracy/calibration PROPERTIES LABELS all)

file(GLOB unit_files CONFIGURE_DEPENDS unit/*_test.cpp)
add_executable(unit_tests ${unit_files})
target_link_libraries(unit_tests PRIVATE harness Catch2::Catch2WithMain ${RAPIDCHECK_LIBRARY})

if(NOT DECANT_SANITIZE)
  add_subdirectory(bench)
endif()

enable_language(C)
add_executable(embed_test embed/embed_test.c)
target_link_libraries(embed_test PRIVATE libdecant)
# A sanitized library needs the sanitizers' runtime for C++.
set_target_properties(embed_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)
add_test(NAME embed COMMAND embed_test ${CMAKE_CURRENT_SOURCE_DIR}/compat/v1/first-libdecant-snapshot)

foreach(preloaded forgetful_disk stepped_clock)
  add_library(${preloaded} MODULE support/${preloaded}.cpp)
  set_target_properties(${preloaded} PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "" CXX_VISIBILITY_PRESET default)
endforeach()

# Other builds only compile it, so that it is linted and cannot rot.
add_library(fuzz_targets OBJECT fuzz/targets.cpp)
target_link_libraries(fuzz_targets PUBLIC decant_daemon)
if(DECANT_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE fuzz_targets -fsanitize=fuzzer)
  add_test(NAME fuzz COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/run.py ${PROJECT_BINARY_DIR})
endif()

# The cases of unit/NAME_test.cpp carry the tag [NAME].
foreach(file ${unit_files})
  string(REGEX REPLACE ".*/(.*)_test\\.cpp" "\\1" name ${file})
  add_test(NAME unit/${name} COMMAND unit_tests --warn NoAssertions "[${name}]")
  set_tests_properties(unit/${name} PROPERTIES FAIL_REGULAR_EXPRESSION "No tests ran"
                       ENVIRONMENT "RC_PARAMS=seed=1 max_success=${property_cases}")
endforeach()

file(GLOB scripts CONFIGURE_DEPENDS scripts/*.test)
foreach(file ${scripts})
  get_filename_component(name ${file} NAME_WE)
  add_test(NAME scripts/${name} COMMAND decant test ${file})
endforeach()

file(GLOB_RECURSE python_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
if(DECANT_SANITIZE)
  # These measure errors on long files, with code that the other tests run too.
  list(FILTER python_tests EXCLUDE REGEX "test_targets")
endif()
if(DECANT_SANITIZE OR DECANT_RACES)
  set(slow 1)
  # A sanitized library cannot be loaded into other programs.
  list(FILTER python_tests EXCLUDE REGEX "e2e/embedding/|compat/test_library")
endif()
# These need a server, a tool or real data beyond the build's packages and Python, or take long. They have the label
# `all`, and only `./dev test --all` runs them.
set(beyond_quick "^accuracy/" "^e2e/(jobs|embedding)/" "^e2e/connectors/(http|kafka|mqtt|postgres|selection|sink|webhooks)"
    "^e2e/cli/(files|infer_kinds|line_protocol|shell)" "^e2e/daemon/(access|daemon|large_jobs|options)" "^e2e/state/(crashes|edits)"
    "^e2e/cleaning/(live_models|sampling)" "^e2e/tuning/tuning" "^compat/(brokers|library|plant)" "(docs|tutorial)$"
    "^e2e/cli/environment" "^e2e/daemon/(misdirected|unfinished_input)" "^e2e/simulation/influx")
list(JOIN beyond_quick "|" beyond_quick)
foreach(file ${python_tests})
  string(REGEX REPLACE "(.*)/test_(.*)\\.py" "\\1/\\2" name ${file})
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(GET file STEM module)
  set(python Python3::Interpreter)
  if(name MATCHES "/(pandas.*|spark|split|job_compass)$|^compat/library")
    set(python ${PROJECT_SOURCE_DIR}/python/in_conda.sh python3)
  endif()
  add_test(NAME ${name} COMMAND ${python} -B -m unittest -v ${module} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  set(environment DECANT=$<TARGET_FILE:decant> DECANT_SANITIZED=${slow} PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/support)
  if(name MATCHES "${beyond_quick}")
    set_tests_properties(${name} PROPERTIES LABELS all)
  else()
    list(APPEND environment DECANT_QUICK=1)
  endif()
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 900 SKIP_REGULAR_EXPRESSION "OK \\(skipped=")
endforeach()

if(NOT slow)
  file(GLOB browser_tests CONFIGURE_DEPENDS console/*.test.js)
  foreach(file ${browser_tests})
    get_filename_component(name ${file} NAME_WE)
    add_test(NAME ${name} COMMAND node --test tests/console/${name}.test.js WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT DECANT=$<TARGET_FILE:decant> TIMEOUT 900 LABELS all)
  endforeach()
endif()

# The long tests start first, so that no core waits at the end.
foreach(name fuzz accuracy/calibration accuracy/targets unit/mutation e2e/tuning/tuning e2e/jobs/job_air e2e/jobs/job_gateway
             e2e/cleaning/live_models e2e/state/crashes e2e/embedding/spark e2e/connectors/kafka)
  if(TEST ${name})
    set_tests_properties(${name} PROPERTIES COST 1000)
  endif()
endforeach()
