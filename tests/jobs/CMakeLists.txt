lockstep_test(jobs_test)
