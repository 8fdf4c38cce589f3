// Starts this program again on the head of a cluster of namespaces, where that is allowed.

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>

#include "multinode/on_hosts.h"

int main(int argc, char** argv) {
  using namespace lockstep::test;
  std::string program = fs::read_symlink("/proc/self/exe");
  Names words = {CLUSTER, "run", "4", program};
  words.insert(words.end(), argv + 1, argv + argc);
  testing::InitGoogleTest(&argc, argv);
  if (GTEST_FLAG_GET(list_tests) || std::getenv("LOCKSTEP_TEST_CLUSTER") != nullptr) return RUN_ALL_TESTS();

  if (const CommandResult check = run_command({CLUSTER, "check"}); check.exit_code != 0) {
    OnHosts::obstacle = "hosts cannot be made of namespaces here: " + check.err;
    return RUN_ALL_TESTS();
  }
  std::vector<char*> command;
  for (std::string& word : words) command.push_back(word.data());
  command.push_back(nullptr);
  execv(command.front(), command.data());
  std::perror(CLUSTER);
  return 1;
}
