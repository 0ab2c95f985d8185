# The compiler plug-in. LLVM is linked statically with its symbols hidden: that starts faster than the
# shared library, and cannot clash with a client's own LLVM.
find_program(LLVM_CONFIG llvm-config-19 REQUIRED)
function(ask_llvm variable)
  execute_process(COMMAND ${LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE answer COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer UNIX_COMMAND "${answer}")
  list(FILTER answer EXCLUDE REGEX "Polly")
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()
ask_llvm(llvm_include --includedir)
ask_llvm(llvm_libraries --link-static --libfiles native passes)

file(GLOB compiler_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/compiler/*.c)
add_library(margay_cpu_compiler OBJECT ${compiler_sources})
target_include_directories(margay_cpu_compiler SYSTEM PUBLIC ${llvm_include})
target_include_directories(margay_cpu_compiler PUBLIC ${PROJECT_BINARY_DIR}/layers/device)
target_link_libraries(margay_cpu_compiler PUBLIC margay_ptx ${llvm_libraries} stdc++ z zstd
                                                 Threads::Threads)
option(MARGAY_DUMP_CODE "Write each kernel's IR and code to the folder in $MARGAY_DUMP_CODE" OFF)
if(MARGAY_DUMP_CODE)
  target_compile_definitions(margay_cpu_compiler PRIVATE MARGAY_DUMP_CODE)
endif()

add_library(margay-cpu MODULE)
target_link_libraries(margay-cpu PRIVATE margay_cpu_compiler)
target_link_options(margay-cpu PRIVATE
  LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:-Bsymbolic LINKER:-z,nodelete
  LINKER:-z,pack-relative-relocs)
# Whatever opens a device may need the plug-in.
add_dependencies(margay_device margay-cpu)
