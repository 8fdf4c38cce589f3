#include "compiler/occupancy.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace lockstep::test {
namespace {

TEST(Occupancy, FindsTheOffsetsThatTryingEachFinds) {
  struct Placed {
    std::size_t offset, bytes;
    int first, last;
  };
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const int steps : {1, 2, 7, 16, 33}) {
    detail::Occupancy arena(steps);
    std::vector<Placed> all;
    while (all.size() < 100) {
      const int a = static_cast<int>(random() % steps), b = static_cast<int>(random() % steps);
      Placed block{0, 1 + random() % 6, std::min(a, b), std::max(a, b)};
      const auto collides = [&](const Placed& other) {
        return other.first <= block.last && block.first <= other.last &&
               other.offset < block.offset + block.bytes && block.offset < other.offset + other.bytes;
      };
      while (std::ranges::any_of(all, collides)) ++block.offset;
      ASSERT_EQ(arena.place(block.bytes, block.first, block.last), block.offset);
      all.push_back(block);
    }
  }
}

}  // namespace
}  // namespace lockstep::test
