// Downloads, from a stand-in for the hub on loopback.
#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <sstream>
#include <thread>

#include "pretrained/pretrained_jobs.h"

namespace lockstep::test {
namespace {

/// Serves the fixtures as the models of the owner `tiny`.
class Hub {
 public:
  Hub() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* any = reinterpret_cast<sockaddr*>(&address);
    if (bind(socket_, any, size) != 0 || listen(socket_, 8) != 0 || getsockname(socket_, any, &size) != 0)
      throw std::runtime_error("cannot listen on loopback");
    url = cat("http://127.0.0.1:", ntohs(address.sin_port));
    thread_ = std::thread([this] {
      for (int peer = 0; (peer = accept(socket_, nullptr, nullptr)) >= 0; close(peer)) answer(peer);
    });
  }
  ~Hub() {
    shutdown(socket_, SHUT_RDWR);
    thread_.join();
    close(socket_);
  }

  std::string url;
  std::atomic<int> requests = 0, weight_downloads = 0;
  std::atomic<bool> damages_weights = false;

 private:
  void answer(int peer) {
    std::array<char, 4096> request{};
    if (recv(peer, request.data(), request.size() - 1, 0) <= 0) return;
    std::string method, path;
    std::istringstream(request.data()) >> method >> path;
    ++requests;
    const Names parts = detail::split_at(path, '/');  // /tiny/NAME/resolve/REVISION/FILE
    const fs::path file = fixture(parts.at(2)) / detail::join(Names(parts.begin() + 5, parts.end()), "/");
    const bool is_found = fs::is_regular_file(file), is_weights = file.extension() == ".safetensors";
    const std::string body = is_found ? read_text(file) : "";
    weight_downloads += is_weights && method == "GET" ? 1 : 0;
    const std::string reply =
        cat("HTTP/1.1 ", is_found ? "200 OK" : "404 Not Found",
            "\r\nConnection: close\r\nX-Repo-Commit: ", std::string(40, 'a'), "\r\nETag: \"",
            is_weights && damages_weights ? std::string(64, '0') : "none",
            "\"\r\nContent-Length: ", body.size(), "\r\n\r\n", method == "GET" ? body : "");
    send(peer, reply.data(), reply.size(), MSG_NOSIGNAL);
  }

  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::thread thread_;
};

class Downloads : public PretrainedJobs {
 protected:
  CommandResult train(const std::string& offline = "0", int ranks = 0) const {
    return run_command(
        {"HF_ENDPOINT=" + hub_.url, cat("HF_HOME=", dir_ / "home"), cat("HF_HUB_CACHE=", dir_ / "cache"),
         "HF_TOKEN=", "HF_HUB_OFFLINE=" + offline, "no_proxy=127.0.0.1", LOCKSTEP, "train", "job.yaml",
         "--fresh", "estimator.max_words=40"},
        ranks, dir_.path());
  }

  Hub hub_;
};

TEST_F(Downloads, OneRankFetchesOnceIntoTheStandardCache) {
  write_job("model: tiny/bert, trainable: false", true);
  const CommandResult first = train("0", 2);
  ASSERT_EQ(first.exit_code, 0) << first.err;
  EXPECT_EQ(hub_.weight_downloads, 1);
  EXPECT_EQ(
      read_text(dir_ / cat("cache/models--tiny--bert/snapshots/", std::string(40, 'a'), "/config.json")),
      read_text(fixture("bert/config.json")));
  const int asked = hub_.requests;
  EXPECT_EQ(train().exit_code, 0);
  EXPECT_EQ(hub_.requests, asked);
  EXPECT_TRUE(near(predicted("pretrained"), stored_numbers(fixture("bert/features.npy")), 2e-5));
}

TEST_F(Downloads, WithoutANetworkTheMessageSaysWhatToFetch) {
  write_job("model: tiny/bert", true);
  const CommandResult result = train("1");
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_TRUE(mentions(result.err, {"hf download tiny/bert"}));
  EXPECT_EQ(hub_.requests, 0);
}

TEST_F(Downloads, ACacheThatMayLackThePoolingNeedsTheJobToSayIt) {
  write_job("model: tiny/bert", true);
  ASSERT_EQ(train().exit_code, 0);
  fs::remove(dir_ / cat("cache/models--tiny--bert/snapshots/", std::string(40, 'a'), "/modules.json"));
  EXPECT_TRUE(mentions(train("1").err, {"modules.json", "set `pooling`"}));
  write_job("model: tiny/bert, pooling: first", true);
  EXPECT_EQ(train("1").exit_code, 0);
}

TEST_F(Downloads, AWrongNameAndADamagedFileAreRefused) {
  write_job("model: tiny/brt", true);
  EXPECT_TRUE(mentions(train().err, {"tiny/brt", "404", "check the name"}));
  write_job("model: tiny/bert", true);
  hub_.damages_weights = true;
  EXPECT_TRUE(mentions(train().err, {"model.safetensors", "damaged"}));
  hub_.damages_weights = false;
  EXPECT_EQ(train().exit_code, 0);
}

}  // namespace
}  // namespace lockstep::test
