find_package(CLI11 REQUIRED)

lockstep_executable(make_captioned_fashion SOURCES make_captioned_fashion.cpp LIBRARIES Lockstep::data CLI11::CLI11)
lockstep_cold(make_captioned_fashion)
lockstep_executable(custom_gan SOURCES custom_gan.cpp LIBRARIES Lockstep::lockstep)
lockstep_executable(stylegan2 SOURCES stylegan2.cpp LIBRARIES Lockstep::lockstep)
