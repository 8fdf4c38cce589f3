#include "speech/mfcc.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>

namespace speech {
namespace {

TEST(Mfcc, OfAChirpMatchesNumpyAndScipy) {
  constexpr std::array kFourthFrame = {-28.76, -13.27, -3.32, 15.01, -14.04, 4.39, 4.15,
                                       -5.97,  3.14,   -0.67, 0.60,  -1.23,  0.61};
  std::vector<float> chirp(2000);
  for (int at = 0; at < std::ssize(chirp); ++at)
    chirp[at] = static_cast<float>(0.5 * std::sin(at * at * 5e-4));
  const std::vector<float> found = mfcc(chirp);
  ASSERT_EQ(found.size(), kFrames * kCoefficients);
  for (std::size_t order = 0; order < kCoefficients; ++order)
    EXPECT_NEAR(found[3 * kCoefficients + order], kFourthFrame[order], 0.006) << order;
  EXPECT_NEAR(found.back(), 0, 1e-5) << "silence has a flat spectrum";
}

}  // namespace
}  // namespace speech
