lockstep_test(store_test)
