lockstep_executable(custom_model_fn SOURCES custom_model_fn.cpp LIBRARIES Lockstep::lockstep)
lockstep_executable(census SOURCES census.cpp LIBRARIES Lockstep::lockstep)
lockstep_executable(char_gpt SOURCES char_gpt.cpp LIBRARIES Lockstep::lockstep)
lockstep_executable(vae SOURCES vae.cpp LIBRARIES Lockstep::lockstep)
