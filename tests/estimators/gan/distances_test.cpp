#include "gan_quality/distances.h"

#include <cmath>

#include "lockstep/dataset.h"
#include "support/model_files.h"
#include "support/scratch_dir.h"

namespace lockstep::test {
namespace {

using detail::Matrix;

std::filesystem::path fixture(const std::string& name) {
  return std::filesystem::path(FIXTURES) / "distances" / name;
}

Matrix stored(const std::string& name, std::int64_t most_rows = 1000) {
  const auto source = data::npy({{name, fixture(name + ".npy")}}).source();
  Matrix matrix;
  for (std::int64_t row = 0; row < std::min(source->rows(), most_rows); ++row) {
    Array values(DType::float64, {1, source->columns()[0].dims[0]});
    source->read(0, {&row, 1}, values);
    matrix.append(values.values<double>());
  }
  return matrix;
}

TEST(Distances, APointIsWithinACloudUpToEachRowsThirdNeighbour) {
  const auto on_a_line = [](const Numbers& places) {
    Matrix rows;
    for (const double place : places) rows.append(Numbers{place, 1});
    return rows;
  };
  // The balls reach from -3 to 3 about 0, and from 1 to 19 about 10.
  const Matrix cloud = on_a_line({0, 1, 2, 3, 10});
  EXPECT_EQ(detail::share_within(on_a_line({-3.5, -2.5, 7, 18.5, 19.5}), cloud), 0.6);
  EXPECT_TRUE(std::isnan(detail::share_within(on_a_line({0, 1, 2}), on_a_line({0, 1, 2}))));
}

TEST(Distances, MatchSciPy) {
  const Table scipy = json_numbers(read_text(fixture("scipy.json")));
  const Matrix real = stored("real");
  const Matrix fake = stored("fake");
  EXPECT_TRUE(near({frechet_distance(real, fake)}, scipy.at("frechet"), 1e-10));
  EXPECT_TRUE(near({kernel_distance(real, fake)}, scipy.at("kernel"), 1e-10));
  EXPECT_TRUE(
      near({sliced_wasserstein_distance(real, fake, stored("directions"))}, scipy.at("sliced"), 1e-10));
  EXPECT_TRUE(near({classifier_score(stored("probabilities"))}, scipy.at("score"), 1e-10));
  // With fewer rows than columns the covariances are singular, and SciPy's root is less exact.
  EXPECT_TRUE(
      near({frechet_distance(stored("real", 5), stored("fake", 5))}, scipy.at("frechet_of_5_rows"), 1e-6));
}

TEST(Distances, FrechetOfAShiftIsItsSquareAtAnyRank) {
  for (const auto& [rows, columns] : {std::pair{2, 1}, {3, 40}, {200, 33}}) {
    Matrix real(rows, columns);
    real.values = numbers(noise({rows, columns}));
    for (int row = 0; row < rows; ++row) real[row][0] = 4;  // a dead feature
    Matrix fake = real;
    for (double& value : fake.values) value += 0.5;
    EXPECT_NEAR(frechet_distance(real, fake), 0.25 * columns, 1e-6);
    fake.values.back() = HUGE_VAL;
    EXPECT_TRUE(std::isnan(frechet_distance(real, fake)));
  }
}

TEST(Distances, ConstantRowsHaveNoSpread) {
  Matrix constant(2, 2), varied(2, 2);
  varied.values = {3, 0, -3, 0};
  EXPECT_NEAR(frechet_distance(constant, varied), 18, 1e-10);
  EXPECT_NEAR(frechet_distance(varied, constant), 18, 1e-10);
  EXPECT_EQ(spread_of(constant), 1);
  EXPECT_NEAR(spread_of(varied), std::sqrt(4.5), 1e-10);
}

TEST(Distances, KernelDistanceOverBlocksIsNearZeroOnlyForOneDistribution) {
  Matrix real(2100, 2), fake(2100, 2);
  real.values = numbers(noise({2100, 2}, 1));
  fake.values = numbers(noise({2100, 2}, 2));
  EXPECT_NEAR(kernel_distance(real, fake), 0, 0.01);
  for (double& value : fake.values) value += 0.2;
  EXPECT_GT(kernel_distance(real, fake), 0.1);
}

}  // namespace
}  // namespace lockstep::test
