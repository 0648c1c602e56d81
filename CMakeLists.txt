cmake_minimum_required(VERSION 3.20)
project(decant VERSION 0.1.0 LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The libraries also go into libdecant. Hidden names keep that from costing any speed.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

option(DECANT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(DECANT_RACES "Build with ThreadSanitizer" OFF)
option(DECANT_WERROR "Treat warnings as errors" OFF)
option(DECANT_WHOLE_TARGETS "Compile each target as one file" OFF)
option(DECANT_TESTS "Build the tests and the benchmark's baseline" ON)

# Fused multiply-adds would make results differ between machines.
add_compile_options(-Wall -Wextra -Wpedantic -ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-Wno-restrict) # g++ 12 warns falsely inside std::string.
  # It copies a string view in one piece just after writing it in two, and the processor stalls.
  add_compile_options(-fno-tree-slp-vectorize)
else()
  # Clang finds these inside libstdc++ 12 and Catch2.
  add_compile_options(-Wno-unknown-warning-option -Wno-deprecated-declarations -Wno-c2y-extensions)
endif()
if(DECANT_WERROR)
  add_compile_options(-Werror)
endif()
if(DECANT_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    add_compile_options(-fsanitize-coverage=inline-8bit-counters,pc-table) # What libFuzzer steers by.
  endif()
endif()

if(DECANT_RACES)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")
  add_compile_options(-fsanitize=thread $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>) # Asio has fences, of which it warns.
  add_link_options(-fsanitize=thread)
endif()

find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS iostreams url)
find_package(CURL 7.87 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(FastFloat REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(simdjson REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(CLI11 REQUIRED)
find_path(PROTOZERO_INCLUDE protozero/varint.hpp REQUIRED)
find_library(CCTZ_LIBRARY cctz REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
find_library(MOSQUITTO_LIBRARY mosquitto REQUIRED)
find_library(KAFKA_LIBRARY rdkafka REQUIRED)
find_library(EDIT_LIBRARY edit REQUIRED)
find_library(SQLITE_LIBRARY sqlite3 REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
if(TARGET yaml-cpp::yaml-cpp)
  set(YAML_TARGET yaml-cpp::yaml-cpp)
else()
  set(YAML_TARGET yaml-cpp)
endif()

# Each folder as one file, which takes half the time. Under sanitizers and in CI, a whole target: that halves it again,
# but takes more memory, and longer after a small change.
function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    if(DECANT_SANITIZE OR DECANT_RACES OR DECANT_WHOLE_TARGETS)
      set(group all)
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

set(runtime_folders "/daemon/(io|runtime|compat|reports|statements|partition)/[^/]*$")

# Each code folder is one static library.
function(decant_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$|/daemon/embed/[^/]*$|${runtime_folders}")
  add_library(decant_${folder} STATIC ${sources})
  target_include_directories(decant_${folder} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(decant_${folder} PUBLIC ${ARGN})
  compile_by_folder(decant_${folder})
endfunction()

decant_library(engine Boost::headers Eigen3::Eigen FastFloat::fast_float fmt::fmt simdjson::simdjson
               ${CCTZ_LIBRARY} ${DEFLATE_LIBRARY})
target_include_directories(decant_engine SYSTEM PUBLIC ${PROTOZERO_INCLUDE})
if(NOT DECANT_SANITIZE AND NOT DECANT_RACES)
  # For the vector instructions in its loops over columns.
  target_compile_options(decant_engine PRIVATE $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-fvect-cost-model=dynamic>)
endif()
decant_library(lang decant_engine)
decant_library(cleaning decant_engine nlohmann_json::nlohmann_json)
decant_library(optimizer decant_engine)
decant_library(config decant_engine ${YAML_TARGET})
# The part of daemon/ that libdecant needs is a library of its own, so that libdecant loads nothing for the network.
file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS daemon/*.cpp)
list(FILTER runtime_sources INCLUDE REGEX ${runtime_folders})
add_library(decant_runtime STATIC ${runtime_sources})
target_link_libraries(decant_runtime PUBLIC decant_lang decant_cleaning decant_optimizer nlohmann_json::nlohmann_json
                                            spdlog::spdlog Boost::iostreams Threads::Threads)
compile_by_folder(decant_runtime)
decant_library(daemon decant_runtime decant_config Boost::url CURL::libcurl OpenSSL::SSL PostgreSQL::PostgreSQL
               ${MOSQUITTO_LIBRARY} ${KAFKA_LIBRARY} ${EDIT_LIBRARY} ${SQLITE_LIBRARY} ${ZSTD_LIBRARY})
include(cmake/console.cmake)
set_source_files_properties(lang/parse/parser.cpp daemon/net/network.cpp daemon/http/messages.cpp daemon/http/console_files.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(decant daemon/cli/main.cpp)
target_link_libraries(decant PRIVATE decant_daemon CLI11::CLI11)
if(DECANT_RACES)
  target_sources(decant PRIVATE tests/support/c11_threads.cpp)
endif()
target_compile_definitions(decant_daemon PUBLIC DECANT_VERSION="${PROJECT_VERSION}")

include(cmake/embed.cmake)
include(cmake/install.cmake)

if(DECANT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
