// Tells Lockstep's own files, which may be replaced, from the user's. Only one process may do this.
#pragma once

#include <array>
#include <filesystem>

namespace lockstep::detail::inline libstore {

inline constexpr const char* kLogFile = "metrics.jsonl";
inline constexpr const char* kLockFile = ".lock";
inline constexpr const char* kLeaseFile = ".lease";
/// The files that Lockstep writes at the top of a model directory.
inline constexpr std::array kModelFiles = {"job.yaml",    "status.json", kLogFile,
                                           "report.html", "profile.txt", "profile.json",
                                           "rows.pb",     kLockFile,     kLeaseFile};

/// Whether Lockstep has trained in the folder, or has begun to.
bool is_model_directory(const std::filesystem::path& folder);

/// The model directory that would own `path`, which need not exist. Empty for a user's file inside one.
std::filesystem::path model_directory_owning(const std::filesystem::path& path);

/// Rejects a folder to train in, unless it is a model directory, or holds nothing but logs and hidden files.
void require_usable_as_model_directory(const std::filesystem::path& folder);

/// Whether one of kModelFiles is absent, empty, or begins as Lockstep writes it.
bool is_replaceable(const std::filesystem::path& file);
void require_replaceable(const std::filesystem::path& file);

/// Whether `file` is named like the files that compiler.dump_dir gets.
bool is_compiler_dump(const std::filesystem::path& file);

/// Moves a folder to a free name beside it, which it returns, and leaves an empty folder of the same mode.
std::filesystem::path move_aside(const std::filesystem::path& folder);

}  // namespace lockstep::detail::inline libstore
