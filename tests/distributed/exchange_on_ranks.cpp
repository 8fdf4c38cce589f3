// The exchange of gradients on real ranks, with this machine cut into hosts. Like on_ranks.cpp, it never
// ASSERTs.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <iterator>
#include <thread>

#include "lockstep/distributed.h"
#include "mpi_communicator.h"

namespace lockstep::detail {
namespace {

using Floats = std::vector<float>;

std::byte* bytes(Floats& values) { return reinterpret_cast<std::byte*>(values.data()); }

/// The plain recursion, over addends whose sum rounds differently in most other orders.
Floats tree_sum(RowRange subtree, std::int64_t count) {
  Floats sum(count);
  if (subtree.size() == 1) {
    for (std::int64_t at = 0; at < count; ++at)
      sum[at] = 1.F / static_cast<float>(3 + (at + 37 * subtree.begin) % 101);
    return sum;
  }
  const std::int64_t middle = subtree.begin + (subtree.size() + 1) / 2;
  std::ranges::transform(tree_sum({subtree.begin, middle}, count), tree_sum({middle, subtree.end}, count),
                         sum.begin(), std::plus());
  return sum;
}

/// Fewer addends than ranks, and numbers that no count of ranks divides.
constexpr std::array<SumTree, 3> kTrees = {{{2}, {8}, {29}}};

/// The parameter is the number of hosts, to which the ranks are dealt in turn.
class OnHosts : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    if (ranks == 1 || ranks % hosts != 0) GTEST_SKIP() << "the ranks do not fill that many hosts";
    comm = std::make_unique<MpiCommunicator>(MPI_COMM_WORLD, MpiOptions{.part_of_host = rank % hosts});
    exchange = comm->exchange();
    for (int peer = 0; peer < ranks; ++peer) {
      if (peer % hosts == rank % hosts) neighbours.push_back(peer);
    }
  }

  /// The sums of the largest subtrees of a share, one after another.
  static Floats terms_of(SumTree tree, RowRange share, std::int64_t count) {
    Floats terms;
    tree.for_each_subtree(share, [&](RowRange subtree) {
      std::ranges::copy(tree_sum(subtree, count), std::back_inserter(terms));
    });
    terms.resize(std::max(std::ssize(terms), count));
    return terms;
  }
  Floats own_terms(SumTree tree, std::int64_t count) const {
    return terms_of(tree, tree.share({comm->rank().index, comm->rank().index + 1}, ranks), count);
  }
  Floats host_terms(SumTree tree, std::int64_t count) const {
    return terms_of(tree, exchange->placement().host_share(tree, rank % hosts), count);
  }

  int rank = rank_of(*world()), ranks = size_of(*world()), hosts = GetParam();
  std::unique_ptr<Communicator> comm;
  Exchange* exchange = nullptr;
  std::vector<int> neighbours;
};

INSTANTIATE_TEST_SUITE_P(, OnHosts, testing::Values(1, 2, 3, 11));

TEST_P(OnHosts, RanksKnowTheirPlaces) {
  const auto [on_host, host] = exchange->placement();
  EXPECT_EQ(std::pair(on_host.index, on_host.count), std::pair(rank / hosts, ranks / hosts));
  EXPECT_EQ(std::pair(host.index, host.count), std::pair(rank % hosts, hosts));
  EXPECT_EQ(comm->rank().index, host.index * on_host.count + on_host.index);
  EXPECT_EQ(rank_of(*comm), rank);
}

TEST_P(OnHosts, AHostSharesMemoryAndSumsThroughIt) {
  if (ranks == hosts) return;
  const Rank on_host = exchange->placement().on_host;
  const std::shared_ptr<std::byte> memory = exchange->allocate_on_host(on_host.count * sizeof(int));
  const std::span seen(reinterpret_cast<int*>(memory.get()), on_host.count);
  seen[on_host.index] = rank;
  exchange->barrier_on_host();
  EXPECT_TRUE(std::ranges::equal(seen, neighbours));

  // One size leaves some ranks no share, and one takes several rounds.
  for (const SumTree tree : kTrees) {
    for (const std::int64_t size : {5, 300'001}) {
      const RowRange share = share_of(size, on_host);
      Floats own = own_terms(tree, size);
      const Floats expected = host_terms(tree, size);
      Floats found(expected.size());
      std::vector<std::byte*> terms;
      std::vector<std::byte*> shares;
      for (std::size_t at = 0; at < own.size(); at += size) terms.push_back(bytes(own) + at * sizeof(float));
      for (std::size_t at = 0; at < found.size(); at += size)
        shares.push_back(bytes(found) + (at + share.begin) * sizeof(float));
      exchange->sum_on_host(std::array{HostSum{terms, shares, size}}, DType::float32, tree);
      for (std::size_t term = 0; term < shares.size(); ++term)
        exchange->gather_on_host(
            std::array{SharedTensor{bytes(found) + term * size * sizeof(float), shares[term], size}},
            DType::float32);
      EXPECT_TRUE(found == expected) << tree.size << " addends of " << size;
    }
  }
}

// The sizes take each way between hosts: all terms to all, recursive doubling, and a scatter.
TEST_P(OnHosts, AnAllReduceHasTheBitsOfTheTree) {
  for (const SumTree tree : kTrees) {
    for (const std::int64_t size : {1, 1000, 150'001}) {
      Floats values = own_terms(tree, size);
      comm->all_reduce_tree(bytes(values), size, {DType::float32}, tree, {});
      values.resize(size);
      EXPECT_TRUE(values == tree_sum({0, tree.size}, size)) << tree.size << " addends of " << size;
    }
  }
}

TEST_P(OnHosts, TransfersGoOnAmongOtherCollectives) {
  if (hosts == 1) return;
  std::vector<std::tuple<SumTree, std::int64_t, Floats>> sums;
  for (const SumTree tree : kTrees) {
    for (const std::int64_t size : {100'003, 0, 1}) {
      exchange->start_sum(std::get<Floats>(sums.emplace_back(tree, size, host_terms(tree, size))).data(),
                          size, tree, false, {});
      float one = 1;
      comm->all_reduce(reinterpret_cast<std::byte*>(&one), 1, DType::float32, Combiner::sum, {});
      EXPECT_EQ(one, ranks);
    }
  }
  Dims sizes;
  std::string expected;
  std::string gathered;
  for (int peer = 0; peer < ranks; ++peer) {
    sizes.push_back(peer == 1 ? 0 : 70'000 + 9000 * peer);
    for (std::int64_t at = 0; at < sizes.back(); ++at) {
      expected += static_cast<char>('a' + (at + peer) % 23);
      gathered += peer == comm->rank().index ? expected.back() : ' ';
    }
  }
  exchange->start_gather(reinterpret_cast<std::byte*>(gathered.data()), sizes, {});
  for (auto& [tree, size, sum] : sums) {
    exchange->finish({});
    sum.resize(size);
    EXPECT_TRUE(sum == tree_sum({0, tree.size}, size)) << tree.size << " addends of " << size;
  }
  exchange->finish({});
  EXPECT_TRUE(gathered == expected);
}

// Rank 0 makes no call until another rank, which needs its terms, reports through memory that it has the sum.
TEST_P(OnHosts, TransfersMoveWhileARankComputes) {
  if (hosts == 1) return;
  const std::shared_ptr<std::byte> memory = world()->exchange()->allocate_on_host(sizeof(int));
  const std::atomic_ref finished(*reinterpret_cast<int*>(memory.get()));
  Floats values = host_terms({ranks}, 300'000);
  exchange->start_sum(values.data(), 300'000, {ranks}, false, {});
  if (rank == 0) {
    for (int naps = 0; finished == 0 && naps < 20'000; ++naps)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    EXPECT_EQ(finished, 1);
  }
  exchange->finish({});
  if (rank == 1) finished = 1;
}

TEST_P(OnHosts, Bfloat16RoundsToTheNearestAndHalvesTheBytes) {
  if (hosts != ranks && hosts != 2) return;
  // Near 256 the type holds the even numbers.
  Floats values = {257, 259, 258.9F, 257.1F, -INFINITY, NAN};
  if (exchange->placement().host.index != 1) std::ranges::fill(values, 0);
  const Traffic before = exchange->traffic();
  exchange->start_sum(values.data(), std::ssize(values), {ranks}, true, {});
  exchange->finish({});
  EXPECT_TRUE(std::isnan(values.back()));
  values.pop_back();
  EXPECT_EQ(values, Floats({256, 260, 258, 258, -INFINITY}));
  EXPECT_EQ(exchange->traffic().calls - before.calls, 1);
  EXPECT_EQ(exchange->traffic().bytes - before.bytes, 12);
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
