# margay_layer(NAME [USES layer...] [LIBRARIES library...] [EXCLUDE regex])
#
# Makes the static library margay_NAME from the sources under src/NAME. A layer's headers are reached
# through a folder that holds a link to that layer alone, so including a layer that is not among
# USES fails the build.
function(margay_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "EXCLUDE" "USES;LIBRARIES")
  set(folder ${PROJECT_SOURCE_DIR}/src/${name})
  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${folder} ${view}/${name} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.S)
  if(layer_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${layer_EXCLUDE})
  endif()
  list(TRANSFORM layer_USES PREPEND margay_)
  add_library(margay_${name} STATIC ${sources})
  target_include_directories(margay_${name} PUBLIC ${view})
  target_link_libraries(margay_${name} PUBLIC ${layer_USES} ${layer_LIBRARIES})
endfunction()

# margay_embed(TARGET OUTPUT PART file...)
#
# Writes OUTPUT for the target to include: a row for each file, of that PART of its name and its text.
function(margay_embed target output part)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(rows "")
  foreach(path ${ARGN})
    get_filename_component(name ${path} ${part})
    file(READ ${path} text HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" text ${text})
    string(APPEND rows "{\"${name}\", \"${text}\"},\n")
  endforeach()
  file(GENERATE OUTPUT ${output} CONTENT "${rows}")
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
