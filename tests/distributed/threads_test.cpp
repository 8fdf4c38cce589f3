#include "lockstep/detail/threads.h"

#include <gtest/gtest.h>

#include <numeric>

#include <sys/resource.h>

#include "lockstep/detail/available_memory.h"
#include "support/scratch_dir.h"

namespace lockstep::detail {
namespace {

CpuSet cpus(int first, int count) {
  CpuSet set(count);
  std::iota(set.begin(), set.end(), first);
  return set;
}

Host unbound(int ranks, int cpu_count) {
  return {.ranks = std::vector(ranks, cpus(0, cpu_count)), .cpus = cpu_count};
}

TEST(ThreadShare, UnboundRanksDivideTheHost) {
  EXPECT_EQ(thread_share(unbound(1, 8), cpus(0, 8)), 8);
  EXPECT_EQ(thread_share(unbound(3, 8), cpus(0, 8)), 2);
  EXPECT_EQ(thread_share(unbound(3, 6), cpus(0, 6)), 2);
  EXPECT_EQ(thread_share(unbound(5, 2), cpus(0, 2)), 1);
}

TEST(ThreadShare, RanksShareOnlyTheCpusTheyHaveInCommon) {
  const Host host{.ranks = {cpus(0, 8), cpus(0, 8), cpus(8, 8)}, .cpus = 16};
  EXPECT_EQ(thread_share(host, cpus(0, 8)), 4);
  EXPECT_EQ(thread_share(host, cpus(8, 8)), 8);
}

TEST(ThreadShare, TheQuotaIsDividedToo) {
  Host host = unbound(2, 64);
  host.quota = 6.5;
  EXPECT_EQ(thread_share(host, cpus(0, 64)), 3);
  host.quota = 0.5;
  EXPECT_EQ(thread_share(host, cpus(0, 64)), 1);
}

TEST(ThreadShare, RanksOutsideTheCommunicatorCount) {
  EXPECT_EQ(thread_share({.ranks = {cpus(0, 16)}, .unseen_ranks = 3, .cpus = 16}, cpus(0, 16)), 4);
  EXPECT_EQ(thread_share({.ranks = {cpus(0, 4)}, .unseen_ranks = 3, .cpus = 16}, cpus(0, 4)), 4);
}

TEST(Crowding, MeansFewerCpusThanThreads) {
  EXPECT_FALSE(is_oversubscribed(unbound(2, 2), cpus(0, 2), 1));
  EXPECT_TRUE(is_oversubscribed(unbound(2, 2), cpus(0, 2), 2));
  EXPECT_TRUE(is_oversubscribed(unbound(3, 2), cpus(0, 2), 1));
  EXPECT_TRUE(is_oversubscribed({.ranks = {{0}, {1}}, .cpus = 2, .quota = 1}, {0}, 1));
}

TEST(IdleCores, AreThoseUsableButOutsideEveryBinding) {
  EXPECT_EQ(idle_cores(unbound(2, 8)), 0);
  EXPECT_EQ(idle_cores({.ranks = {{0}, {1}}, .cpus = 8}), 6);
  EXPECT_EQ(idle_cores({.ranks = {{0}, {1}}, .cpus = 8, .quota = 3}), 1);
  EXPECT_EQ(idle_cores({.ranks = {{0}}, .unseen_ranks = 7, .cpus = 8}), 0);
}

TEST(CpuQuota, IsTheTightestOnThePathInVersion2) {
  const test::ScratchDir root;
  root.write("proc/self/cgroup", "0::/jobs/7/task\n");
  root.write("sys/fs/cgroup/jobs/7/task/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/jobs/7/cpu.max", "800000 100000\n");
  root.write("sys/fs/cgroup/jobs/cpu.max", "250000 100000\n");
  EXPECT_EQ(cpu_quota(root.path()), 2.5);
}

TEST(CpuQuota, IsFoundAtTheTopOfAVersion1Container) {
  const test::ScratchDir root;
  root.write("proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/docker/abc\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cpu_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
  EXPECT_EQ(cpu_quota(root.path()), 2.0);
}

TEST(AvailableMemory, IsTheLeastOfTheHostsAndEachGroups) {
  const test::ScratchDir root;
  root.write("proc/meminfo", "MemTotal: 100 kB\nMemAvailable: 10 kB\n");
  root.write("proc/self/cgroup", "0::/job/task\n4:memory:/old\n");
  root.write("sys/fs/cgroup/job/task/memory.max", "max\n");
  EXPECT_EQ(available_memory(root.path()), 10240);
  root.write("sys/fs/cgroup/job/memory.max", "9000\n");
  root.write("sys/fs/cgroup/job/memory.current", "5000\n");
  root.write("sys/fs/cgroup/job/memory.stat", "anon 4700\ninactive_file 100\nactive_file 200\n");
  EXPECT_EQ(available_memory(root.path()), 4300);
  root.write("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "3000\n");
  root.write("sys/fs/cgroup/memory/old/memory.usage_in_bytes", "2000\n");
  root.write("sys/fs/cgroup/memory/old/memory.stat", "inactive_file 1\ntotal_inactive_file 50\n");
  EXPECT_EQ(available_memory(root.path()), 1050);
}

TEST(AvailableMemory, KeepsWithinTheAddressSpace) {
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_AS, &before), 0);
  const rlimit limit{std::min<rlim_t>(before.rlim_max, rlim_t{1} << 60) / 1024 * 1024, before.rlim_max};
  const test::ScratchDir root;
  root.write("proc/meminfo", "MemAvailable: 10 kB\n");
  root.write("proc/self/status", "VmSize: " + std::to_string(limit.rlim_cur / 1024 - 2) + " kB\n");
  ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
  EXPECT_EQ(available_memory(root.path()), 2048);
  setrlimit(RLIMIT_AS, &before);
}

TEST(CpuQuota, IsAbsentWithoutControlGroups) {
  EXPECT_EQ(cpu_quota(test::ScratchDir().path()), std::nullopt);
}

}  // namespace
}  // namespace lockstep::detail
