#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::detail::inline libbase {

/// The contents of a file or pipe. A wrong path or permission is an InputError.
std::string read_file(const std::filesystem::path& path);
/// The lines of a text file, as UTF-8 and without their line ends.
std::vector<std::string> lines_of(const std::filesystem::path& path);

/// Appends to the file that write_file() is making.
class FileWriter {
 public:
  virtual void write(std::span<const std::byte> bytes) = 0;
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }

 protected:
  ~FileWriter() = default;
};

/// Replaces a file atomically and durably, making its folders. After a failure the old file is still there.
/// The new file has the old one's permissions, and a symbolic link is written through.
void write_file(const std::filesystem::path& path, const std::function<void(FileWriter&)>& fill);
void write_file(const std::filesystem::path& path, std::span<const std::byte> contents);
void write_file(const std::filesystem::path& path, std::string_view contents);

/// The absolute path without links, dots or a last slash. It need not exist, nor need the target of a link.
std::filesystem::path real_path(const std::filesystem::path& path);

/// The extension of a file's name, in lower case.
std::string extension_of(const std::filesystem::path& path);

/// The 12 of "step-12.png", if the name is exactly the prefix, a number without padding and the suffix.
std::optional<std::int64_t> number_in_name(const std::filesystem::path& path, std::string_view prefix,
                                           std::string_view suffix = "");

/// Calls fsync on a folder, which makes a rename in it durable.
void sync_directory(const std::filesystem::path& folder);

}  // namespace lockstep::detail::inline libbase
