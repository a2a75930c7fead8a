# Every native build replays the corpus; the preset "fuzz" also links the same targets with libFuzzer.
if(CMAKE_CROSSCOMPILING OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

# These need no JVM, unlike the rest of their folder.
set(jni_sources ${PROJECT_SOURCE_DIR}/jni/code_source_names.cpp ${PROJECT_SOURCE_DIR}/jni/name_quota.cpp)

nmtx_unit_tests(fuzz nmtx_control nmtx_aix_formats)
target_sources(fuzz_tests PRIVATE ${jni_sources})

if(NMTX_SANITIZE MATCHES fuzzer)
  nmtx_sources(sources . libfuzzer)
  list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
  add_executable(fuzzer ${sources} ${jni_sources})
  target_link_libraries(fuzzer PRIVATE nmtx_control nmtx_aix_formats)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
