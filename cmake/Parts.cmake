# The optional parts of the build, and the summary of them that ends a configure.

# tandem_part(<NAME> <title> <default> <package>...) declares the setting TANDEM_BUILD_<NAME>, and
# leaves the decision in a variable of that name. AUTO builds the part if its packages are found;
# ON makes a missing one an error.
function(tandem_part name title default)
  set(setting TANDEM_BUILD_${name})
  set(${setting} ${default} CACHE STRING "${title}: ON, OFF or AUTO")
  set_property(CACHE ${setting} PROPERTY STRINGS ON OFF AUTO)
  string(TOUPPER "${${setting}}" wish)

  set(missing "")
  if(wish)
    foreach(package IN LISTS ARGN)
      find_package(${package} QUIET)
      if(NOT ${package}_FOUND)
        list(APPEND missing ${package})
      endif()
    endforeach()
  endif()
  list(JOIN missing ", " missing)

  set(${setting} OFF PARENT_SCOPE)
  if(NOT wish)
    set(state "off (${setting})")
  elseif(NOT missing)
    set(state "on")
    set(${setting} ON PARENT_SCOPE)
  elseif(wish STREQUAL "AUTO")
    set(state "off (not found: ${missing})")
  else()
    message(FATAL_ERROR "${setting} is on, but CMake did not find: ${missing}. "
                        "Install what is missing (see docs/install.md), or set ${setting}=OFF.")
  endif()
  set_property(GLOBAL APPEND PROPERTY TANDEM_PARTS "${title}: ${state}")
endfunction()

function(tandem_print_parts)
  get_target_property(type tandem TYPE)
  string(REPLACE "_" " " type ${type})
  string(TOLOWER ${type} type)
  message(STATUS "Tandem ${PROJECT_VERSION}, ${type}")
  get_property(parts GLOBAL PROPERTY TANDEM_PARTS)
  foreach(part IN LISTS parts)
    message(STATUS "  ${part}")
  endforeach()
endfunction()
