#include <sys/mman.h>
#include <unistd.h>

#include <numeric>

#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"
#include "targets.h"

namespace lockstep::fuzz {

bool accepts_file(std::string_view bytes, const std::function<void(const std::filesystem::path&)>& read) {
  static const int file = memfd_create("input", MFD_CLOEXEC);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    detail::fail("cannot write the input to a file in memory");
  }
  try {
    read(detail::cat("/proc/self/fd/", file));
  } catch (const InputError&) {
    return false;
  }
  return true;
}

void read_backwards(const data::Source& source) {
  std::vector<std::int64_t> rows(source.rows());
  std::iota(rows.rbegin(), rows.rend(), 0);
  for (int column = 0; column < std::ssize(source.columns()); ++column) {
    if (source.columns()[column].is_text) continue;
    Array values = detail::array_for(source.columns()[column], source.rows());
    source.read(column, rows, values);
    if (!detail::is_finite(values)) detail::fail(source.origin(column), " gave a value that is not finite");
  }
}

}  // namespace lockstep::fuzz
