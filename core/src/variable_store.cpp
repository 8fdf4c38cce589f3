#include "lockstep/detail/variable_store.h"

#include "lockstep/detail/exchange.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libcore {
namespace {

constexpr std::int64_t kAlignment = 64;

std::int64_t bytes_of_rows(TensorType type, std::int64_t rows) {
  type.shape.front() = rows;
  return static_cast<std::int64_t>(byte_size(type));
}

}  // namespace

void VariableStore::set_layout(VariableLayout layout) {
  if (!entries_.empty()) fail("variables must be arranged before they are declared");
  layout_ = std::move(layout);
}

void VariableStore::set_layout(VariableLayout layout, Communicator& communicator) {
  set_layout(std::move(layout));
  rank_ = communicator.rank();
  if (layout_.shared.empty()) return;

  std::map<std::string, std::int64_t> offsets;
  std::int64_t bytes = 0;
  for (const auto& [name, type] : layout_.shared) {
    offsets[name] = bytes;
    bytes += ceil_div(static_cast<std::int64_t>(byte_size(type)), kAlignment) * kAlignment;
  }
  on_host_ = communicator.exchange()->placement().on_host;
  const std::shared_ptr<std::byte> window = communicator.exchange()->allocate_on_host(bytes);
  if (!window) {
    layout_.shared.clear();
    return;
  }
  for (const auto& [name, offset] : offsets) shared_memory_[name] = {window, window.get() + offset};
}

void VariableStore::declare(const std::string& name, const TensorType& type) {
  if (entries_.contains(name)) fail("the variable '", name, "' was declared twice");
  Entry entry{type, type};
  if (layout_.partitioned.contains(name)) entry.held.shape.front() = rank_.rows(type.shape[0].size()).size();
  if (const auto shared = layout_.shared.find(name); shared == layout_.shared.end()) {
    entry.memory = device_of(name).allocate(byte_size(entry.held));
  } else if (shared->second == type) {
    entry.memory = shared_memory_.at(name);
  } else {
    fail("the variable '", name, "' was arranged as ", shared->second, ", but declared as ", type);
  }
  entries_.emplace(name, std::move(entry));
}

std::vector<std::string> VariableStore::names() const {
  std::vector<std::string> names;
  names.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) names.push_back(name);
  return names;
}

Backend& VariableStore::device_of(const std::string& name) const {
  const auto shard = layout_.on_shards.find(name);
  return shard == layout_.on_shards.end() ? *device_ : *shard->second;
}

Array VariableStore::read(const std::string& name) const {
  const Entry& entry = find(name);
  if (layout_.partitioned.contains(name)) {
    reject("the variable '", name, "' is partitioned over ", rank_.count,
           " ranks, so no single one can read it; a checkpoint holds all of it");
  }
  Array value(entry.type.dtype, dims_of(entry.type.shape));
  device_of(name).download(entry.memory.get(), value.bytes());
  return value;
}

void VariableStore::write(const std::string& name, const Array& value) {
  const Entry& entry = find(name);
  const TensorType given{value.dtype(), shape_of(value.dims())};
  if (given != entry.type) reject("the variable '", name, "' is ", entry.type, ", but was given ", given);
  const RowRange own = own_range(name);
  write(name, own.begin, value.bytes().subspan(own.begin, own.size()));
}

std::byte* VariableStore::address_as(const std::string& name, const TensorType& type) const {
  const Entry& entry = find(name);
  if (type == entry.held) return entry.memory.get();
  if (layout_.shared.contains(name)) {
    const RowRange share = share_of(element_count(dims_of(entry.type.shape)), on_host_);
    if (type == TensorType{entry.type.dtype, {share.size()}})
      return entry.memory.get() + share.begin * size_of(type.dtype);
  }
  if (type == entry.type) fail("the variable '", name, "' is partitioned, so one rank cannot use it alone");
  reject("the variable '", name, "' is ", entry.type, ", but the model uses it as ", type);
}

RowRange VariableStore::range_of(const std::string& name, int rank) const {
  const TensorType& whole = type(name);
  if (!layout_.partitioned.contains(name)) return {0, static_cast<std::int64_t>(byte_size(whole))};
  const RowRange rows = Rank{rank, rank_.count}.rows(whole.shape[0].size());
  return {bytes_of_rows(whole, rows.begin), bytes_of_rows(whole, rows.end)};
}

void VariableStore::read(const std::string& name, std::int64_t offset, std::span<std::byte> bytes) const {
  if (!bytes.empty()) device_of(name).download(address_of(name, offset, bytes.size()), bytes);
}

void VariableStore::write(const std::string& name, std::int64_t offset, std::span<const std::byte> bytes) {
  if (!bytes.empty()) device_of(name).upload(bytes, address_of(name, offset, bytes.size()));
}

std::byte* VariableStore::address_of(const std::string& name, std::int64_t offset, std::size_t bytes) const {
  const RowRange own = own_range(name);
  if (offset < own.begin || offset + static_cast<std::int64_t>(bytes) > own.end)
    fail("this rank does not hold ", bytes, " bytes of '", name, "' from ", offset, " on");
  return address(name) + (offset - own.begin);
}

VariableStore VariableStore::without_partitioned() const {
  VariableStore rest(device_);
  rest.layout_.on_shards = layout_.on_shards;
  rest.entries_ = entries_;
  for (const auto& [name, type] : layout_.partitioned) rest.entries_.erase(name);
  return rest;
}

const VariableStore::Entry& VariableStore::find(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) reject("there is no variable '", name, "'");
  return found->second;
}

}  // namespace lockstep::detail::inline libcore
