// Seeded random graphs, to reach the orders of fusion, memory reuse and collectives that nobody thought of.

#include "support/harness.h"
#include "support/random_model.h"

namespace lockstep::test {
namespace {

TEST(RandomGraphs, EveryMachineAgreesWithTheReference) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    RandomModel model(seed);
    const Graph graph = model.graph();
    const Feed feed = model.feed(std::array{1, 2, 4, 5}[seed % 4]);
    const Arrays expected = run(graph, feed, judge(), 2).all();
    for (const Machine& machine : {Machine{.threads = 2}, Machine{.ranks = 3}}) {
      SCOPED_TRACE(cat("seed ", seed, " on ", counted(machine.ranks, "rank")));
      ASSERT_TRUE(close(run(graph, feed, machine, 2).all(), expected, 1e-4)) << to_string(graph);
    }
  }
}

TEST(RandomGraphs, EveryLayoutOfHostsTrainsLikeTheReference) {
  constexpr std::array<std::pair<int, int>, 5> kRanksAndHosts = {{{2, 1}, {3, 1}, {2, 2}, {4, 2}, {6, 3}}};
  for (unsigned seed = 0; seed < 150; ++seed) {
    RandomModel model(seed, true);
    const Graph graph = model.graph();
    const Feed feed = model.feed(std::array{1, 2, 4, 5}[seed % 4]);
    const auto [ranks, hosts] = kRanksAndHosts[seed % kRanksAndHosts.size()];
    const Machine machine{
        .ranks = ranks, .options = {.switches = {.simplify = seed % 3 != 0}}, .hosts = hosts};
    SCOPED_TRACE(cat("seed ", seed));
    ASSERT_TRUE(close(run(graph, feed, machine, 2).all(), run(graph, feed, judge(), 2).all(), 1e-4))
        << to_string(graph);
  }
}

}  // namespace
}  // namespace lockstep::test
