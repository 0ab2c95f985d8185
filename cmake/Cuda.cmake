# Finds the CUDA toolkit and builds CUDA programs with its nvcc.
#
#   MARGAY_NVCC          the compiler
#   MARGAY_CUDA_ROOT     the folder that holds bin/, include/ and lib64/
#   MARGAY_CUDA_INCLUDE  the folder that holds cuda.h and cuda_runtime_api.h
#
# scripts/find-nvcc makes the choice, so that set-up and the build always agree.
if(NOT EXISTS "${MARGAY_NVCC}")
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/find-nvcc OUTPUT_VARIABLE found
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT found)
    message(FATAL_ERROR "No CUDA 13 toolkit found: put its nvcc on PATH, or run `make setup`.")
  endif()
  set(MARGAY_NVCC ${found} CACHE FILEPATH "NVIDIA's CUDA compiler" FORCE)
endif()
cmake_path(GET MARGAY_NVCC PARENT_PATH MARGAY_CUDA_ROOT)
cmake_path(GET MARGAY_CUDA_ROOT PARENT_PATH MARGAY_CUDA_ROOT)
set(MARGAY_CUDA_INCLUDE ${MARGAY_CUDA_ROOT}/include)

set(MARGAY_PROGRAMS_FROM "" CACHE PATH
    "A finished build folder whose CUDA programs this one runs, instead of compiling its own")

# margay_cuda_program(NAME SOURCES file... [FLAGS flag...] [DEPENDS item...] [EXCLUDE_FROM_ALL])
#
# Makes the target NAME, which runs nvcc as a user would, and sets NAME_PATH to what it writes
# (programs/NAME in the build folder): a program, or whatever FLAGS ask for (-ptx, -fatbin, -shared).
# Headers are tracked for the last source only.
function(margay_cuda_program name)
  cmake_parse_arguments(PARSE_ARGV 1 program "EXCLUDE_FROM_ALL" "" "SOURCES;FLAGS;DEPENDS")
  if(MARGAY_PROGRAMS_FROM)
    set(${name}_PATH ${MARGAY_PROGRAMS_FROM}/programs/${name} PARENT_SCOPE)
    add_custom_target(${name})
    return()
  endif()

  set(output ${PROJECT_BINARY_DIR}/programs/${name})
  list(TRANSFORM program_SOURCES PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/]")
  # NVIDIA's wheels have no driver stub to link to, and the loader does not know their folder.
  list(TRANSFORM program_FLAGS REPLACE "^-lcuda$" "-Xlinker=$<TARGET_FILE:margay_driver>")
  if(program_FLAGS MATCHES "-lnv")
    # Unlike a RUNPATH, an RPATH also serves NVRTC when it opens its built-ins.
    list(APPEND program_FLAGS -Xlinker=--disable-new-dtags,-rpath=${MARGAY_CUDA_ROOT}/lib64)
  endif()
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${MARGAY_NVCC} -std=c++17 ${program_SOURCES} ${program_FLAGS}
            -MMD -MF ${output}.d -o ${output}
    DEPENDS ${program_SOURCES} ${program_DEPENDS}
    DEPFILE ${output}.d
    COMMENT "Building CUDA program ${name}"
    VERBATIM)
  if(program_EXCLUDE_FROM_ALL)
    add_custom_target(${name} DEPENDS ${output})
  else()
    add_custom_target(${name} ALL DEPENDS ${output})
  endif()
  set(${name}_PATH ${output} PARENT_SCOPE)
endfunction()
