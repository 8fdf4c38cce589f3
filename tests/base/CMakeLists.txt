lockstep_test(base_test LIBRARIES Lockstep::base)
