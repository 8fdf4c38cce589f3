#include "lockstep/detail/parquet_module.h"

#include "lockstep/detail/modules.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

const ParquetModule* load_parquet_module() {
  const std::optional<std::filesystem::path> file = find_module("lockstep_parquet");
  if (!file) reject("this installation has no Parquet module; it is built where CMake finds Apache Arrow");
  const SharedLibrary library =
      located("Parquet needs Apache Arrow, which a wheel gets from its extra [parquet]",
              [&] { return SharedLibrary(*file); });
  auto* const entry = library.function<decltype(lockstep_parquet_module)>("lockstep_parquet_module");
  const ParquetModule* const found = entry == nullptr ? nullptr : entry(ParquetModule::kVersion);
  if (found == nullptr) reject(*file, " belongs to another version of Lockstep");
  return found;
}

}  // namespace

const ParquetModule& parquet_module() {
  static const ParquetModule* const instance = load_parquet_module();
  return *instance;
}

}  // namespace lockstep::detail::inline libdata
