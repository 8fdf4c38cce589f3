// The safetensors format: the length of a JSON index, the index, and the tensors' bytes.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>

#include "lockstep/detail/input_file.h"
#include "lockstep/detail/manifest.h"
#include "lockstep/detail/variable_store.h"
#include "lockstep/error.h"

namespace lockstep::detail::inline libstore {

struct NotFinite : Error {
  explicit NotFinite(const std::string& name)
      : Error("the variable '" + name + "' is not finite"), variable(name) {}
  std::string variable;
};

using TensorTypes = std::map<std::string, TensorType>;
using TensorReader = std::function<Array(const std::string& name)>;
using Metadata = std::map<std::string, std::string>;

/// Writes the tensors one at a time, and returns where each lies. Throws NotFinite on such a value.
Manifest write_safetensors(const std::filesystem::path& file, const TensorTypes& types,
                           const TensorReader& read, const Metadata& metadata = {});
Manifest write_safetensors(const std::filesystem::path& file, const VariableStore& variables);

/// A file from anywhere. Opening it checks that the tensors fill it exactly, and reads none of them.
class SafetensorsFile {
 public:
  explicit SafetensorsFile(const std::filesystem::path& path);

  /// Those whose element type Lockstep has.
  const TensorTypes& types() const { return types_; }
  const Metadata& metadata() const { return metadata_; }
  /// The tensors of other element types, each with the name of its type.
  const Metadata& unreadable() const { return unreadable_; }
  Array read(const std::string& name) const;

 private:
  void read_index(std::string_view text, std::uint64_t start);

  std::unique_ptr<const InputFile> file_;
  TensorTypes types_;
  std::map<std::string, std::uint64_t> offsets_;
  Metadata metadata_, unreadable_;
};

}  // namespace lockstep::detail::inline libstore
