// The safetensors format: the length of a JSON index, the index, and the tensors' bytes.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>

#include "lockstep/detail/draft_file.h"
#include "lockstep/detail/input_file.h"
#include "lockstep/detail/manifest.h"
#include "lockstep/error.h"

namespace lockstep::detail::inline libstore {

struct NotFinite : Error {
  explicit NotFinite(const std::string& name)
      : Error("the variable '" + name + "' is not finite"), variable(name) {}
  std::string variable;
};

using TensorTypes = std::map<std::string, TensorType>;
using TensorReader = std::function<Array(const std::string& name)>;
/// Fills `bytes` with those of a tensor from `offset` on.
using PieceReader =
    std::function<void(const std::string& name, std::int64_t offset, std::span<std::byte> bytes)>;
using Metadata = std::map<std::string, std::string>;

/// A file whose tensors are written in pieces. It replaces its target on commit(), and otherwise vanishes.
class SafetensorsDraft {
 public:
  SafetensorsDraft(const std::filesystem::path& file, const TensorTypes& types,
                   const Metadata& metadata = {});

  /// Where each tensor lies.
  const std::map<std::string, Manifest::Variable>& tensors() const { return tensors_; }
  /// Writes whole elements of a tensor, from its byte `offset` on. Throws NotFinite on such a value.
  void write(const std::string& name, std::int64_t offset, std::span<const std::byte> bytes);
  void commit() { file_.commit(); }

 private:
  DraftFile file_;
  std::map<std::string, Manifest::Variable> tensors_;
};

/// Writes the tensors one at a time.
void write_safetensors(const std::filesystem::path& file, const TensorTypes& types, const TensorReader& read,
                       const Metadata& metadata = {});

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
  /// A tensor's bytes from `offset` on.
  void read(const std::string& name, std::int64_t offset, std::span<std::byte> bytes) const;

 private:
  void read_index(std::string_view text, std::uint64_t start);

  std::unique_ptr<const InputFile> file_;
  TensorTypes types_;
  std::map<std::string, std::uint64_t> offsets_;
  Metadata metadata_, unreadable_;
};

}  // namespace lockstep::detail::inline libstore
