lockstep_test(reports_test)
