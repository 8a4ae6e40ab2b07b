# Needs no device, and starts no driver's threads, so it can fork.
tandem_test(platform_test
  SOURCES cache_test.cpp host_test.cpp identity_test.cpp selector_test.cpp
          $<$<PLATFORM_ID:Linux>:diagnosis_test.cpp> $<$<PLATFORM_ID:Linux>:posix_test.cpp>
  LIBRARIES tandem_platform)

# The rest needs Mesa or the test driver.
if(WIN32)
  return()
endif()

tandem_test(platform_drivers_test SOURCES real_drivers_test.cpp LIBRARIES tandem_platform
  ENVIRONMENT "POCL_DEVICES=pthread basic" POCL_MAX_PTHREAD_COUNT=2 RUSTICL_ENABLE=llvmpipe LP_CL=1)
# Mesa leaks, its LLVM replaces a thread's signal stack, and TSan cannot see rusticl's locks.
set_property(TEST platform_drivers_test PROPERTY ENVIRONMENT_MODIFICATION
  ASAN_OPTIONS=path_list_append:detect_leaks=0 ASAN_OPTIONS=path_list_append:use_sigaltstack=0
  TSAN_OPTIONS=path_list_append:ignore_noninstrumented_modules=1)

tandem_test(platform_machines_test SOURCES machines_test.cpp
  LIBRARIES tandem_platform emulated_driver)
tandem_emulate(platform_machines_test)

if(TARGET tandem_cli)
  tandem_test(doctor_test SOURCES doctor_test.cpp
    LIBRARIES tandem_platform nlohmann_json::nlohmann_json)
  target_compile_definitions(doctor_test PRIVATE TANDEM_PROGRAM="$<TARGET_FILE:tandem_cli>")
  add_dependencies(doctor_test tandem_cli)
  tandem_emulate(doctor_test MACHINE amd_apu)
endif()
