// Tests that every rank runs in step. They never use ASSERT, which would leave the other ranks waiting.
#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "lockstep/detail/agreement.h"
#include "lockstep/distributed.h"
#include "mpi_communicator.h"
#include "support/rejects.h"

namespace lockstep::detail {
namespace {

using Sizes = std::vector<std::int64_t>;

template <class Values>
std::byte* bytes(Values& values) {
  return reinterpret_cast<std::byte*>(values.data());
}

enum class Messages : std::uint8_t { whole, in_pieces, between_two_hosts };

class Collective : public testing::TestWithParam<Messages> {
 protected:
  void SetUp() override {
    // Tiny pieces take the path of messages above 2 GB.
    if (GetParam() == Messages::in_pieces && mpi_is_running()) {
      comm = std::make_shared<MpiCommunicator>(MPI_COMM_WORLD,
                                               MpiOptions{.piece_bytes = 28, .part_of_host = rank});
    } else if (GetParam() == Messages::between_two_hosts && mpi_is_running()) {
      comm = std::make_shared<MpiCommunicator>(MPI_COMM_WORLD, MpiOptions{.part_of_host = rank % 2});
    }
    rank = comm->rank().index;
  }

  template <class T>
  void expect_sum_and_max() {
    std::array<T, 50> values;
    values.fill(rank + 1);
    comm->all_reduce(bytes(values), values.size(), dtype_of<T>(), Combiner::sum, {});
    const int total = ranks * (ranks + 1) / 2;
    for (const T sum : values) EXPECT_EQ(sum, static_cast<T>(total));
    values.fill(rank);
    comm->all_reduce(bytes(values), values.size(), dtype_of<T>(), Combiner::max, {});
    for (const T max : values) EXPECT_EQ(max, static_cast<T>(ranks - 1));
  }

  /// Rank r holds the r numbers from r(r-1)/2 on, so rank 0 has none and together they are 0, 1, ... n-1.
  template <class T>
  void expect_merged_moments(int channels) {
    const auto moments_of_run = [](double first, double n) {
      return n == 0 ? std::array{0.0, 0.0, 0.0} : std::array{n, first + (n - 1) / 2, (n * n - 1) / 12};
    };
    const auto own = moments_of_run(rank * (rank - 1) / 2.0, rank);
    const auto all = moments_of_run(0, ranks * (ranks - 1) / 2.0);
    std::vector<T> triples;
    for (int channel = 0; channel < channels; ++channel)
      triples.insert(triples.end(), own.begin(), own.end());

    comm->all_reduce(bytes(triples), std::ssize(triples), dtype_of<T>(), Combiner::moments, {});
    double worst = 0;
    for (std::size_t i = 0; i < triples.size(); ++i)
      worst = std::max(worst, std::abs(triples[i] - all[i % 3]));
    EXPECT_LT(worst, 1e-5);
    expect_same_everywhere(triples);
  }

  template <class T>
  void expect_same_everywhere(const std::vector<T>& own) {
    std::vector<T> first = own;
    comm->broadcast(std::as_writable_bytes(std::span(first)), 0, {});
    EXPECT_EQ(own, first);
  }

  /// Uneven, with nothing for rank 1.
  Sizes shares(std::int64_t scale = 1) const {
    Sizes sizes;
    for (std::int64_t r = 0; r < ranks; ++r) sizes.push_back(r == 1 ? 0 : (r + 9) * scale);
    return sizes;
  }

  /// 0, 1, 2, ... over the shares of ranks `first` to `last`.
  std::vector<std::int32_t> numbers(int first, int last) const {
    const Sizes sizes = shares();
    std::vector<std::int32_t> result;
    for (int r = 0, next = 0; r <= last; ++r) {
      for (int i = 0; i < sizes[r]; ++i, ++next) {
        if (r >= first) result.push_back(next);
      }
    }
    return result;
  }

  std::shared_ptr<Communicator> comm = world();
  int rank = rank_of(*comm);
  int ranks = size_of(*comm);
};

INSTANTIATE_TEST_SUITE_P(, Collective,
                         testing::Values(Messages::whole, Messages::in_pieces, Messages::between_two_hosts));

TEST_P(Collective, ReducesEveryType) {
  expect_sum_and_max<float>();
  expect_sum_and_max<double>();
  expect_sum_and_max<std::int32_t>();
  expect_sum_and_max<std::int64_t>();
  expect_sum_and_max<std::uint8_t>();
  expect_sum_and_max<bool>();
}

TEST_P(Collective, SumsHaveTheSameBitsEverywhere) {
  std::vector<float> values(1000);
  for (int i = 0; i < 1000; ++i) values[i] = std::sin(i * (rank + 1.0F));
  comm->all_reduce(bytes(values), 1000, DType::float32, Combiner::sum, {});
  expect_same_everywhere(values);
}

TEST_P(Collective, MaxKeepsNanFromAnyRank) {
  std::vector<float> values(ranks, 1);
  values[rank] = NAN;
  comm->all_reduce(bytes(values), ranks, DType::float32, Combiner::max, {});
  for (const float max : values) EXPECT_TRUE(std::isnan(max));
}

TEST_P(Collective, MergesMoments) {
  expect_merged_moments<float>(5);
  expect_merged_moments<double>(5);
  // Long enough to be scattered.
  if (GetParam() != Messages::in_pieces) expect_merged_moments<float>(100'003);
}

TEST_P(Collective, AllGatherJoinsInRankOrder) {
  auto own = numbers(rank, rank);
  const auto expected = numbers(0, ranks - 1);
  std::vector<std::int32_t> all(expected.size());
  comm->all_gather(bytes(own), bytes(all), shares(sizeof(std::int32_t)), {});
  EXPECT_EQ(all, expected);
}

TEST_P(Collective, AllToAllDeliversEachLetter) {
  const auto letter = [](int from, int to) {
    return std::string(from == 1 ? 0 : 40 + from + 2 * to, static_cast<char>('0' + 8 * from + to));
  };
  std::string sent;
  std::string expected;
  Sizes send_sizes;
  Sizes receive_sizes;
  for (int peer = 0; peer < ranks; ++peer) {
    sent += letter(rank, peer);
    expected += letter(peer, rank);
    send_sizes.push_back(std::ssize(letter(rank, peer)));
    receive_sizes.push_back(std::ssize(letter(peer, rank)));
  }
  std::string received(expected.size(), ' ');
  comm->all_to_all(bytes(sent), send_sizes, bytes(received), receive_sizes, {});
  EXPECT_EQ(received, expected);
}

TEST_P(Collective, BroadcastsFromAnyRoot) {
  std::vector<int> values(20, rank);
  comm->broadcast(std::as_writable_bytes(std::span(values)), ranks - 1, {});
  EXPECT_EQ(values, std::vector<int>(20, ranks - 1));
}

TEST_P(Collective, TakesNothing) {
  const Sizes none(ranks);
  comm->all_reduce(nullptr, 0, DType::float32, Combiner::moments, {});
  comm->all_gather(nullptr, nullptr, none, {});
  comm->all_to_all(nullptr, none, nullptr, none, {});
  comm->broadcast({}, 0, {});
}

TEST_P(Collective, ReportsMisuseAsErrors) {
  if (ranks == 1) return;
  std::array<float, 4> values{};
  EXPECT_THROW(comm->broadcast(std::as_writable_bytes(std::span(values)), ranks, {}), Error);
  EXPECT_THROW(comm->all_reduce(bytes(values), 4, DType::float32, Combiner::moments, {}), Error);
  EXPECT_THROW(comm->all_reduce(bytes(values), 3, DType::int32, Combiner::moments, {}), Error);
  EXPECT_THROW(comm->all_gather(nullptr, nullptr, Sizes(ranks + 1), {}), Error);
}

TEST_P(Collective, StagingIsAlignedAndReused) {
  std::byte* const large = comm->staging(1000);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(large) % 64, 0);
  EXPECT_EQ(comm->staging(10), large);
}

TEST(Agreement, AnswersWhetherAnyRankSaidYes) {
  const Rank rank = world()->rank();
  EXPECT_FALSE(agree(*world(), [] { return false; }));
  EXPECT_TRUE(agree(*world(), [&] { return rank.index == rank.count - 1; }));
}

TEST(Agreement, AllThrowTheErrorOfTheLowestFailingRank) {
  const Rank rank = world()->rank();
  const int lowest = rank.count / 2;
  const auto work = [&] {
    if (rank.index == lowest) reject("bad row");
    if (rank.index > lowest) fail("disk full");
  };
  const std::string message = lowest == 0 ? "bad row" : cat("rank ", lowest, ": bad row");
  EXPECT_TRUE(test::rejects([&] { on_all_ranks(*world(), work); }, {message}));
}

TEST(Agreement, OnlyTheFirstRankWorksAndAllLearnTheOutcome) {
  EXPECT_EQ(from_first_rank(*world(), [] { return cat("from ", rank_of(*world())); }), "from 0");
  try {
    from_first_rank(*world(), []() -> std::string { throw std::out_of_range("too far"); });
    ADD_FAILURE() << "nothing was thrown";
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "too far");
    EXPECT_EQ(dynamic_cast<const InputError*>(&error), nullptr);
  }
}

}  // namespace
}  // namespace lockstep::detail

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
