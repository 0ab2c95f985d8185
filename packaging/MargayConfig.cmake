# find_package(Margay) gives
#
#   Margay::margay   the command, as in add_test(NAME t COMMAND Margay::margay check $<TARGET_FILE:t>)
#   Margay::ptx      the library and the header margay/ptx_run.h
if(NOT TARGET Margay::margay)
  # Not /lib, by way of the link from there to /usr/lib.
  get_filename_component(Margay_PREFIX "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
  get_filename_component(Margay_PREFIX "${Margay_PREFIX}/../../.." ABSOLUTE)
  add_executable(Margay::margay IMPORTED)
  set_target_properties(Margay::margay PROPERTIES IMPORTED_LOCATION "${Margay_PREFIX}/bin/margay")
  add_library(Margay::ptx SHARED IMPORTED)
  set_target_properties(
    Margay::ptx PROPERTIES IMPORTED_LOCATION "${Margay_PREFIX}/lib/margay/libmargay-ptx.so"
                           INTERFACE_INCLUDE_DIRECTORIES "${Margay_PREFIX}/include")
endif()
