find_package(GTest REQUIRED)
add_custom_target(unit_tests)

# nmtx_unit_tests(FOLDER LIBRARY...) makes the program FOLDER_tests from tests/FOLDER/*.cpp.
function(nmtx_unit_tests folder)
  nmtx_sources(sources ${PROJECT_SOURCE_DIR}/tests/${folder})
  string(REPLACE "/" "_" name "${folder}_tests")
  add_executable(${name} ${sources})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  # Optimising test bodies only slows the build.
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${ARGN} GTest::gtest_main)
  add_dependencies(unit_tests ${name})
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 600)
endfunction()

nmtx_unit_tests(platform nmtx_platform)
nmtx_unit_tests(model nmtx_model)
nmtx_unit_tests(tracker nmtx_measure)
nmtx_unit_tests(analysis nmtx_analysis)
nmtx_unit_tests(formats nmtx_formats)
nmtx_unit_tests(commands nmtx_commands nmtx_tracker)
nmtx_unit_tests(service nmtx_service)

# Folders that need more than that describe themselves.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
foreach(list ${lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

# Each test_*.py, at any depth, is a test of the built product. Those under ports/ need tools of their own.
if(NOT NMTX_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
  list(FILTER scripts EXCLUDE REGEX "^ports/")
  foreach(script ${scripts})
    add_test(NAME ${script} COMMAND ${PROJECT_SOURCE_DIR}/tests/run ${CMAKE_CURRENT_SOURCE_DIR}/${script})
    set_tests_properties(${script} PROPERTIES LABELS process TIMEOUT 900
                         ENVIRONMENT NMTX_BUILD=${PROJECT_BINARY_DIR})
  endforeach()
endif()
