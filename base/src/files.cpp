#include "lockstep/detail/files.h"

#include <fcntl.h>

#include <array>
#include <charconv>
#include <optional>

#include "lockstep/detail/descriptor.h"
#include "lockstep/detail/draft_file.h"
#include "lockstep/detail/file_errors.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/text_encoding.h"

namespace lockstep::detail::inline libbase {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) throw_file_error(errno, path, ": cannot read");
  std::string contents;
  std::error_code no_size;
  if (const auto size = fs::file_size(path, no_size); !no_size) contents.reserve(size);
  std::array<char, 1 << 16> chunk;
  while (const ssize_t count = read(file.number(), chunk.data(), chunk.size())) {
    if (count < 0 && errno != EINTR) throw_file_error(errno, path, ": cannot read");
    if (count > 0) contents.append(chunk.data(), count);
  }
  return contents;
}

std::vector<std::string> lines_of(const std::filesystem::path& path) {
  const std::string contents = read_text_file(path);
  std::string_view rest = contents;
  std::vector<std::string> lines;
  while (!rest.empty()) {
    const std::size_t end = std::min(rest.find_first_of("\r\n"), rest.size());
    lines.emplace_back(rest.substr(0, end));
    rest.remove_prefix(std::min(rest.size(), end + (rest.substr(end).starts_with("\r\n") ? 2 : 1)));
  }
  return lines;
}

void write_file(const fs::path& path, const std::function<void(FileWriter&)>& fill) {
  DraftFile draft(path);
  fill(draft);
  draft.commit();
}

void write_file(const fs::path& path, std::span<const std::byte> contents) {
  write_file(path, [&](FileWriter& writer) { writer.write(contents); });
}

void write_file(const fs::path& path, std::string_view contents) {
  write_file(path, std::as_bytes(std::span(contents)));
}

fs::path real_path(const fs::path& path) {
  constexpr int kMaxLinks = 40;
  fs::path real = fs::absolute(path);
  std::error_code error;
  for (int links = 0; links < kMaxLinks; ++links) {
    // weakly_canonical() leaves a link whose target is missing.
    if (fs::path resolved = fs::weakly_canonical(real, error); !error) real = std::move(resolved);
    if (!real.has_filename()) real = real.parent_path();
    const fs::path target = fs::read_symlink(real, error);
    if (error) break;
    real = real.parent_path() / target;
  }
  return real;
}

std::string extension_of(const fs::path& path) {
  std::string extension = path.extension();
  for (char& c : extension) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return extension;
}

std::optional<std::int64_t> number_in_name(const fs::path& path, std::string_view prefix,
                                           std::string_view suffix) {
  const std::string name = path.filename();
  std::int64_t number = -1;
  if (name.starts_with(prefix))
    std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number);
  return number >= 0 && name == cat(prefix, number, suffix) ? std::optional(number) : std::nullopt;
}

void sync_directory(const fs::path& folder) {
  const Descriptor file(open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Some network file systems cannot sync a folder, and say so with EINVAL.
  if (!file.is_open() || (fsync(file.number()) != 0 && errno != EINVAL))
    throw_file_error(errno, folder, ": cannot write");
}

}  // namespace lockstep::detail::inline libbase
