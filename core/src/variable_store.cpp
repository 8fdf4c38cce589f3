#include "lockstep/detail/variable_store.h"

#include "lockstep/detail/text.h"

namespace lockstep::detail {

void VariableStore::declare(const std::string& name, const TensorType& type) {
  if (entries_.contains(name)) fail("the variable '", name, "' was declared twice");
  entries_.emplace(name, Entry{type, device_->allocate(byte_size(type))});
}

std::vector<std::string> VariableStore::names() const {
  std::vector<std::string> names;
  names.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) names.push_back(name);
  return names;
}

Array VariableStore::read(const std::string& name) const {
  const Entry& entry = find(name);
  Array value(entry.type.dtype, dims_of(entry.type.shape));
  device_->download(entry.memory.get(), value.bytes());
  return value;
}

void VariableStore::write(const std::string& name, const Array& value) {
  const Entry& entry = find(name);
  const TensorType given{value.dtype(), shape_of(value.dims())};
  if (given != entry.type) reject("the variable '", name, "' is ", entry.type, ", but was given ", given);
  device_->upload(value.bytes(), entry.memory.get());
}

const VariableStore::Entry& VariableStore::find(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) reject("there is no variable '", name, "'");
  return found->second;
}

}  // namespace lockstep::detail
