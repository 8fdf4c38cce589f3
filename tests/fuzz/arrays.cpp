#include "targets.h"

namespace lockstep::fuzz {

bool idx(std::string_view bytes) {
  return accepts_file(bytes, [](const auto& path) { read_backwards(*data::idx(path, path).source()); });
}

bool npy(std::string_view bytes) {
  return accepts_file(bytes, [](const auto& path) { read_backwards(*data::npy({{"x", path}}).source()); });
}

}  // namespace lockstep::fuzz
