#pragma once

#include <gtest/gtest.h>

#include <cstdlib>

#include "support/command.h"
#include "support/rejects.h"

namespace lockstep::test {

class OnStandIns : public testing::Test {
 protected:
  OnStandIns() { setenv("XDG_CACHE_HOME", KERNEL_CACHE, 1); }

  /// Whether `work` throws an Error whose message holds `fragment`.
  static testing::AssertionResult fails(const std::function<void()>& work, std::string_view fragment) {
    try {
      work();
    } catch (const Error& error) {
      return mentions(error.what(), {fragment});
    }
    return testing::AssertionFailure() << "nothing was thrown";
  }

  /// Outside mpirun, runs this test again on that many ranks and returns false.
  static bool runs_on_ranks(int ranks) {
    if (std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr) return true;
    const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
    const std::string filter = std::string("--gtest_filter=") + test.test_suite_name() + '.' + test.name();
    const CommandResult result = run_command({"STAND_IN_GPUS=8", SELF, filter, "--gtest_color=no"}, ranks);
    EXPECT_EQ(occurrences(result.out, "[  PASSED  ] 1 test"), ranks) << result.out << result.err;
    return false;
  }
};

}  // namespace lockstep::test
