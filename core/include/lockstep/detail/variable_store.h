#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lockstep/array.h"
#include "lockstep/detail/backend.h"

namespace lockstep::detail::inline libcore {

class Graph;
struct Target;

/// The variables that are not simply replicated on the main device of every rank.
struct VariableLayout {
  std::map<std::string, TensorType> shared;       ///< a host holds one copy, and each rank updates its share
  std::map<std::string, TensorType> partitioned;  ///< each rank holds the rows that Rank::rows gives it
  std::map<std::string, std::shared_ptr<Backend>> on_shards;  ///< variables that a device scope moves
};

/// Chooses the layout for the graph of a step. The layout does not depend on the batch size.
VariableLayout plan_layout(const Graph& step, const Target& target);

/// The values of a model's variables, in device memory and Keras's layouts. Addresses never change.
class VariableStore {
 public:
  explicit VariableStore(std::shared_ptr<Backend> device) : device_(std::move(device)) {}

  /// Sets the layout before declare(). All ranks call it. If a host lacks shared memory, nothing is shared.
  void set_layout(VariableLayout layout, Communicator& communicator);
  /// Sets the layout without communicating.
  void set_layout(VariableLayout layout);
  const VariableLayout& layout() const { return layout_; }

  /// Makes room for a variable, whose value is undefined until it is written.
  void declare(const std::string& name, const TensorType& type);
  /// The variables' names, sorted.
  std::vector<std::string> names() const;
  const TensorType& type(const std::string& name) const { return find(name).type; }

  /// Throws for a partitioned variable.
  Array read(const std::string& name) const;
  /// For a partitioned variable, this rank keeps only its own rows of `value`.
  void write(const std::string& name, const Array& value);

  Backend& device_of(const std::string& name) const;
  /// The address of this rank's data: the whole variable, or its rows of a partitioned one.
  std::byte* address(const std::string& name) const { return find(name).memory.get(); }
  std::size_t held_bytes(const std::string& name) const { return byte_size(find(name).held); }
  /// Like address(), or the address of this rank's share if `type` is the type of the share.
  std::byte* address_as(const std::string& name, const TensorType& type) const;

  /// The bytes of the whole variable that a rank holds.
  RowRange range_of(const std::string& name, int rank) const;
  RowRange own_range(const std::string& name) const { return range_of(name, rank_.index); }
  /// Bytes of the whole variable from `offset` on, which this rank must hold.
  void read(const std::string& name, std::int64_t offset, std::span<std::byte> bytes) const;
  void write(const std::string& name, std::int64_t offset, std::span<const std::byte> bytes);
  /// False if the variable is shared, and another rank of this host sets it.
  bool is_set_here(const std::string& name) const {
    return on_host_.index == 0 || !layout_.shared.contains(name);
  }

  /// A store for one rank alone. It lacks the partitioned variables, and its others alias this store's.
  VariableStore without_partitioned() const;

 private:
  struct Entry {
    TensorType type, held;
    std::shared_ptr<std::byte> memory;
  };
  const Entry& find(const std::string& name) const;
  std::byte* address_of(const std::string& name, std::int64_t offset, std::size_t bytes) const;

  std::shared_ptr<Backend> device_;
  std::map<std::string, Entry> entries_;
  VariableLayout layout_;
  Rank rank_, on_host_;
  std::map<std::string, std::shared_ptr<std::byte>> shared_memory_;
};

}  // namespace lockstep::detail::inline libcore
