add_subdirectory(src/job)
