find_package(CLI11 REQUIRED)

lockstep_executable(make_spoken_letters
  SOURCES make_spoken_letters.cpp mfcc.cpp
  LIBRARIES Lockstep::data CLI11::CLI11
)
