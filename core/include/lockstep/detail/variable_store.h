#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lockstep/array.h"
#include "lockstep/detail/backend.h"

namespace lockstep::detail {

/// The values of a model's variables, in one device's memory and in Keras's layouts. Addresses never change.
class VariableStore {
 public:
  explicit VariableStore(std::shared_ptr<Backend> device) : device_(std::move(device)) {}

  /// Makes room for a variable, whose value is undefined until it is written.
  void declare(const std::string& name, const TensorType& type);
  /// Sorted.
  std::vector<std::string> names() const;
  const TensorType& type(const std::string& name) const { return find(name).type; }

  Array read(const std::string& name) const;
  void write(const std::string& name, const Array& value);
  std::byte* address(const std::string& name) const { return find(name).memory.get(); }

 private:
  struct Entry {
    TensorType type;
    Buffer memory;
  };
  const Entry& find(const std::string& name) const;

  std::shared_ptr<Backend> device_;
  std::map<std::string, Entry> entries_;
};

}  // namespace lockstep::detail
