add_subdirectory(analysis)
add_subdirectory(schedule)
