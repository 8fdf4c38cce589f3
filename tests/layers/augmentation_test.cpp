#include <set>

#include "layers/traced.h"

namespace lockstep::test {
namespace {

using Change = std::function<Tensor(const Scope&, const Tensor&)>;

/// What a layer makes of copies of one picture, whose pixels count up from 1.
Array changed(const Change& change, Size2d size, std::int64_t rows = 1, Mode mode = Mode::train,
              int ranks = 1) {
  const Traced traced(mode);
  const auto pixels = static_cast<double>(size.height * size.width);
  const Tensor picture = reshape(arange(1, pixels + 1, 1, DType::float32), {size.height, size.width, 1});
  const Graph graph({change(traced.root(), broadcast_to(picture, {kB, size.height, size.width, 1}))});
  return run(graph, {.batch = rows}, {.ranks = ranks}).outputs[0];
}

testing::AssertionResult is_picture(const Array& found, Size2d size, const std::vector<float>& pixels) {
  return close({found}, {floats({1, size.height, size.width, 1}, pixels)}, 1e-5);
}

TEST(Augmentation, FlipsEachExampleOnItsOwn) {
  const auto corners = [](const layers::RandomFlipOptions& options) {
    const Array all =
        changed([&](const Scope& s, const Tensor& x) { return layers::random_flip(s, x, options); }, 2, 40);
    std::set<double> found;
    for (std::int64_t row = 0; row < 40; ++row) found.insert(all.at(4 * row));
    return found;
  };
  EXPECT_EQ(corners({}), (std::set<double>{1, 2, 3, 4}));
  EXPECT_EQ(corners({.vertical = false}), (std::set<double>{1, 2}));
  EXPECT_EQ(corners({.horizontal = false}), (std::set<double>{1, 3}));
}

TEST(Augmentation, MovesInTheDirectionsOfKeras) {
  const Change shift = [](const Scope& s, const Tensor& x) {
    return layers::random_translation(s, x, {{0.5, 0.5}, {0.25, 0.25}, Border::zeros});
  };
  EXPECT_TRUE(is_picture(changed(shift, {2, 4}), {2, 4}, {0, 0, 0, 0, 0, 1, 2, 3}));
  const Change turn = [](const Scope& s, const Tensor& x) {
    return layers::random_rotation(s, x, {{0.25, 0.25}, Border::zeros});
  };
  EXPECT_TRUE(is_picture(changed(turn, {2, 4}), {2, 4}, {0, 3, 7, 0, 0, 2, 6, 0}));
  const Change closer = [](const Scope& s, const Tensor& x) {
    return layers::random_zoom(s, x, {{-0.5, -0.5}});
  };
  EXPECT_TRUE(is_picture(changed(closer, {1, 4}), {1, 4}, {1.75, 2.25, 2.75, 3.25}));
}

TEST(Augmentation, IsTheSameOnAnyRanksAndOffOutsideTraining) {
  const Change every = [](const Scope& s, const Tensor& x) {
    const Tensor moved = layers::random_translation(s, layers::random_flip(s, x), {0.2, 0.2});
    return layers::random_zoom(s, layers::random_rotation(s, moved, {0.1}), {0.2, layers::Interval(0.1)});
  };
  const Array one = changed(every, {5, 4}, 7);
  EXPECT_TRUE(one == changed(every, {5, 4}, 7, Mode::train, 3));
  EXPECT_NE(one.at(9), one.at(20 + 9));
  EXPECT_TRUE(is_picture(changed(every, 2, 1, Mode::eval), 2, {1, 2, 3, 4}));
  EXPECT_TRUE(rejects(
      [] {
        changed([](const Scope& s, const Tensor& x) { return layers::random_rotation(s, x, {-0.1}); }, 2);
      },
      {"random_rotation", "factor"}));
}

}  // namespace
}  // namespace lockstep::test
