// MPI's C API with exceptions and ownership.
#pragma once

#include <mpi.h>

#include <array>
#include <numeric>
#include <string_view>
#include <vector>

#include "lockstep/detail/communicator.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdistributed {

inline void check(int status, std::string_view call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  fail(call, " failed: ", text.data());
}

/// Whether MPI has been initialised and not yet finalised.
inline bool mpi_is_running() {
  int initialised = 0;
  int finalised = 0;
  MPI_Initialized(&initialised);
  MPI_Finalized(&finalised);
  return initialised != 0 && finalised == 0;
}

inline bool is_complete(MPI_Request& request) {
  int done = 0;
  check(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
  return done != 0;
}

inline std::int64_t total(Communicator::Counts counts) { return std::reduce(counts.begin(), counts.end()); }

inline void expect_one_per_rank(Communicator::Counts counts, Rank rank) {
  if (std::ssize(counts) != rank.count) {
    fail("a collective among ", counted(rank.count, "rank"), " was given ",
         counted(std::ssize(counts), "size"));
  }
}

/// An owned MPI communicator that returns errors instead of aborting. It may outlive MPI_Finalize.
class OwnedComm {
 public:
  static OwnedComm duplicate(MPI_Comm original) {
    MPI_Comm copy = MPI_COMM_NULL;
    check(MPI_Comm_dup(original, &copy), "MPI_Comm_dup");
    return OwnedComm(copy);
  }

  OwnedComm(const OwnedComm&) = delete;
  OwnedComm& operator=(const OwnedComm&) = delete;
  ~OwnedComm() {
    if (mpi_is_running()) MPI_Comm_free(&handle_);
  }

  /// The ranks that share this one's memory.
  OwnedComm on_this_host() const {
    MPI_Comm part = MPI_COMM_NULL;
    check(MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &part), "MPI_Comm_split_type");
    return OwnedComm(part);
  }

  /// The ranks that give the same `colour`, in the order of their keys.
  OwnedComm split(int colour, int key) const {
    MPI_Comm part = MPI_COMM_NULL;
    check(MPI_Comm_split(handle_, colour, key, &part), "MPI_Comm_split");
    return OwnedComm(part);
  }

  /// The numbers of the members in a communicator that has them all.
  std::vector<int> ranks_in(MPI_Comm larger) const {
    std::vector<int> own(rank_.count);
    std::iota(own.begin(), own.end(), 0);
    std::vector<int> translated(own.size());
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Comm_group(handle_, &group);
    MPI_Comm_group(larger, &all);
    MPI_Group_translate_ranks(group, rank_.count, own.data(), all, translated.data());
    MPI_Group_free(&group);
    MPI_Group_free(&all);
    return translated;
  }

  MPI_Comm get() const { return handle_; }
  Rank rank() const { return rank_; }

 private:
  explicit OwnedComm(MPI_Comm handle) : handle_(handle) {
    MPI_Comm_set_errhandler(handle_, MPI_ERRORS_RETURN);
    MPI_Comm_rank(handle_, &rank_.index);
    MPI_Comm_size(handle_, &rank_.count);
  }

  MPI_Comm handle_;
  Rank rank_;
};

}  // namespace lockstep::detail::inline libdistributed
