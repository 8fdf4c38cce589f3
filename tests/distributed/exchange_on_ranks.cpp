// The exchange of gradients on real ranks, with this machine cut into hosts. Like on_ranks.cpp, it never
// ASSERTs.
#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <thread>

#include "lockstep/distributed.h"
#include "mpi_communicator.h"

namespace lockstep::detail {
namespace {

using Floats = std::vector<float>;

std::byte* bytes(Floats& values) { return reinterpret_cast<std::byte*>(values.data()); }

/// Sums of these are exact, in bfloat16 too.
Floats small_integers(std::int64_t count, int rank) {
  Floats values(count);
  for (std::int64_t at = 0; at < count; ++at) values[at] = static_cast<float>((at + at / 1000 + rank) % 31);
  return values;
}

Floats sum_over(std::int64_t count, const std::vector<int>& ranks) {
  Floats sums(count);
  for (const int rank : ranks)
    std::ranges::transform(sums, small_integers(count, rank), sums.begin(), std::plus());
  return sums;
}

/// The parameter is the number of hosts, to which the ranks are dealt in turn.
class OnHosts : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    if (ranks == 1 || ranks % hosts != 0) GTEST_SKIP() << "the ranks do not fill that many hosts";
    comm = std::make_unique<MpiCommunicator>(MPI_COMM_WORLD, MpiOptions{.part_of_host = rank % hosts});
    exchange = comm->exchange();
    for (int peer = 0; peer < ranks; ++peer) {
      if (peer % hosts == rank % hosts) neighbours.push_back(peer);
      if (peer / hosts == rank / hosts) counterparts.push_back(peer);
    }
  }

  int rank = rank_of(*world()), ranks = size_of(*world()), hosts = GetParam();
  std::unique_ptr<Communicator> comm;
  Exchange* exchange = nullptr;
  std::vector<int> neighbours, counterparts;
};

INSTANTIATE_TEST_SUITE_P(, OnHosts, testing::Values(1, 2, 3));

TEST_P(OnHosts, RanksKnowTheirPlaces) {
  const auto [on_host, host] = exchange->placement();
  EXPECT_EQ(std::pair(on_host.index, on_host.count), std::pair(rank / hosts, ranks / hosts));
  EXPECT_EQ(std::pair(host.index, host.count), std::pair(rank % hosts, hosts));
}

TEST_P(OnHosts, AHostSharesMemoryAndSumsThroughIt) {
  if (ranks == hosts) return;
  const Rank on_host = exchange->placement().on_host;
  const std::shared_ptr<std::byte> memory = exchange->allocate_on_host(on_host.count * sizeof(int));
  const std::span seen(reinterpret_cast<int*>(memory.get()), on_host.count);
  seen[on_host.index] = rank;
  exchange->barrier_on_host();
  EXPECT_TRUE(std::ranges::equal(seen, neighbours));

  // One leaves some ranks no share, and one takes several rounds.
  const Dims sizes = {5, 300'001, 1000};
  std::vector<Floats> wholes;
  std::vector<Floats> shares;
  std::vector<SharedTensor> tensors;
  for (const std::int64_t size : sizes) {
    tensors.push_back({bytes(wholes.emplace_back(small_integers(size, rank))),
                       bytes(shares.emplace_back(share_of(size, on_host).size())), size});
  }
  exchange->sum_on_host(tensors, DType::float32);
  exchange->gather_on_host(tensors, DType::float32);
  for (const Floats& whole : wholes) EXPECT_TRUE(whole == sum_over(std::ssize(whole), neighbours));
}

TEST_P(OnHosts, TransfersGoOnAmongOtherCollectives) {
  if (hosts == 1) return;
  std::vector<Floats> sums;
  for (const std::int64_t size : {200'003, 0, 1, 70'001}) {
    exchange->start_sum(sums.emplace_back(small_integers(size, rank)), size == 70'001, {});
    float one = 1;
    comm->all_reduce(reinterpret_cast<std::byte*>(&one), 1, DType::float32, Combiner::sum, {});
    EXPECT_EQ(one, ranks);
  }
  Dims sizes;
  std::string expected;
  std::string gathered;
  for (int peer = 0; peer < ranks; ++peer) {
    sizes.push_back(peer == 1 ? 0 : 70'000 + 9000 * peer);
    for (std::int64_t at = 0; at < sizes.back(); ++at) {
      expected += static_cast<char>('a' + (at + peer) % 23);
      gathered += peer == rank ? expected.back() : ' ';
    }
  }
  exchange->start_gather(reinterpret_cast<std::byte*>(gathered.data()), sizes, {});
  for (const Floats& sum : sums) {
    exchange->finish({});
    EXPECT_TRUE(sum == sum_over(std::ssize(sum), counterparts));
  }
  exchange->finish({});
  EXPECT_TRUE(gathered == expected);
}

// Rank 0 makes no call until another rank, which needs its terms, reports through memory that it has the sum.
TEST_P(OnHosts, TransfersMoveWhileARankComputes) {
  if (hosts == 1) return;
  const std::shared_ptr<std::byte> memory = world()->exchange()->allocate_on_host(sizeof(int));
  const std::atomic_ref finished(*reinterpret_cast<int*>(memory.get()));
  Floats values = small_integers(300'000, rank);
  exchange->start_sum(values, false, {});
  if (rank == 0) {
    for (int naps = 0; finished == 0 && naps < 20'000; ++naps)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    EXPECT_EQ(finished, 1);
  }
  exchange->finish({});
  if (rank == 1) finished = 1;
}

TEST_P(OnHosts, Bfloat16RoundsToTheNearestAndHalvesTheBytes) {
  if (hosts == 1) return;
  // Near 256 the type holds the even numbers.
  Floats values = {257, 259, 258.9F, 257.1F, -INFINITY, NAN};
  if (exchange->placement().host.index != 1) std::ranges::fill(values, 0);
  const Traffic before = exchange->traffic();
  exchange->start_sum(values, true, {});
  exchange->finish({});
  EXPECT_TRUE(std::isnan(values.back()));
  values.pop_back();
  EXPECT_EQ(values, Floats({256, 260, 258, 258, -INFINITY}));
  EXPECT_EQ(exchange->traffic().calls - before.calls, 1);
  EXPECT_EQ(exchange->traffic().bytes - before.bytes, 12);
}

TEST_P(OnHosts, SumsAreTakenInTheOrderOfTheHosts) {
  if (hosts != 3) return;
  // Only (1e8 - 1e8) + 1 gives 1.
  Floats values(50'000, std::array{1e8F, -1e8F, 1.0F}[exchange->placement().host.index]);
  exchange->start_sum(values, false, {});
  exchange->finish({});
  EXPECT_TRUE(values == Floats(50'000, 1));
}

TEST(Placement, HostsOfUnequalSizeLeaveEachRankToItself) {
  const Rank rank = world()->rank();
  if (rank.count < 3) return;
  MpiCommunicator uneven(MPI_COMM_WORLD, {.part_of_host = rank.index == 0 ? 1 : 0});
  EXPECT_EQ(uneven.exchange()->placement().on_host.count, 1);
  EXPECT_EQ(uneven.exchange()->placement().host.count, rank.count);
}

TEST(SharedMemory, IsRefusedOnAllWhereItDoesNotFit) {
  if (Exchange* exchange = world()->exchange()) {
    EXPECT_EQ(exchange->allocate_on_host(std::size_t{1} << 50), nullptr);
  }
}

}  // namespace
}  // namespace lockstep::detail
