// An entry is the request (format version, compiler, architecture and source), a checksum of the cubin in 16
// hexadecimal digits, and the cubin. An entry with another request is a miss, so nothing rests on the hash in
// its name.

#include "cuda/runtime/cubin_cache.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>

#include "cuda/runtime/kernel_library.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> cache_folder() {
  for (const auto& [variable, below] : {std::pair{"XDG_CACHE_HOME", ""}, {"HOME", ".cache"}}) {
    const char* const base = std::getenv(variable);
    if (base != nullptr && *base != '\0') return fs::path(base) / below / "lockstep/cuda";
  }
  return std::nullopt;
}

std::optional<std::string> read_entry(const fs::path& file, const std::string& request) {
  std::ifstream stream(file, std::ios::binary);
  std::error_code error;
  const std::uintmax_t size = fs::file_size(file, error);
  const std::size_t header = request.size() + digest("").size();
  if (error || size <= header) return std::nullopt;
  std::string entry(size, '\0');
  stream.read(entry.data(), std::ssize(entry));
  std::string cubin = entry.substr(header);
  if (!entry.starts_with(request + digest(cubin))) return std::nullopt;
  return cubin;
}

/// Other ranks and jobs may be reading or writing the same entry.
void write_entry(const fs::path& file, const std::string& contents) {
  std::error_code ignored;
  fs::create_directories(file.parent_path(), ignored);
  std::string draft = file.string() + ".XXXXXX";
  const int descriptor = mkstemp(draft.data());
  if (descriptor < 0) return;
  close(descriptor);
  if (std::ofstream(draft, std::ios::binary) << contents << std::flush) fs::rename(draft, file, ignored);
  fs::remove(draft, ignored);
}

}  // namespace

std::string cubin_of(const std::string& source, int architecture) {
  const std::optional<fs::path> folder = cache_folder();
  if (!folder) return toolkit().compile(source, architecture);
  const std::string request =
      cat("lockstep cubin 1, ", toolkit().version(Toolkit::Part::nvrtc), ", sm_", architecture, '\n', source);
  const fs::path file = *folder / digest(request);
  if (std::optional<std::string> cubin = read_entry(file, request)) return std::move(*cubin);
  std::string cubin = toolkit().compile(source, architecture);
  write_entry(file, request + digest(cubin) + cubin);
  return cubin;
}

}  // namespace lockstep::detail::inline libaccel::cuda
