lockstep_executable(custom_model_fn SOURCES custom_model_fn.cpp LIBRARIES Lockstep::lockstep)
