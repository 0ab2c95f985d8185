# Build options and the compiler flags that every target gets.
option(MARGAY_TESTS "Build the tests" ON)
option(MARGAY_SANITIZE "Build with ASan and UBSan, and verify the IR after every pass" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/margay)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_compile_definitions(_GNU_SOURCE)
# Assertions stay on in every build. Instructions are bit-exact, so the compiler must not fuse.
add_compile_options(-g -Wall -Wextra -Werror -ffp-contract=off)
if(CMAKE_C_COMPILER_ID MATCHES Clang) # for fuzzing; GCC already allows this within designators
  add_compile_options(-Wno-missing-field-initializers)
endif()
if(NOT MARGAY_TESTS) # a user's build, perhaps with a compiler that has new warnings
  add_compile_options(-Wno-error)
endif()
if(MARGAY_SANITIZE)
  add_compile_definitions(MARGAY_VERIFY_PASSES XXH_NO_INLINE_HINTS=1) # -Og cannot obey those hints
  add_compile_options(-Og -fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
else()
  add_compile_options(-O2)
endif()
# Reports need only line numbers, and the rest of -g takes a third of the time to compile.
if(MARGAY_SANITIZE OR DEFINED ENV{CI})
  add_compile_options(-g1)
endif()
