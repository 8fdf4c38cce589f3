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

  /// A store in which rank 0 reads or writes whole variables. Partitioned variables get new memory, and the
  /// others alias this store. The result is empty on other ranks.
  VariableStore whole_on_first_rank() const;
  /// Gathers partitioned variables into `whole`, a result of whole_on_first_rank(). All ranks call it.
  void gather_to_first_rank(const VariableStore& whole, Communicator& communicator) const;
  /// Distributes all of rank 0's values in `whole` to the ranks. All ranks call it.
  void scatter_from_first_rank(const VariableStore& whole, Communicator& communicator);

 private:
  struct Entry {
    TensorType type, held;
    std::shared_ptr<std::byte> memory;
  };
  const Entry& find(const std::string& name) const;
  /// The all-to-all sizes of a partitioned variable: for the whole on rank 0, and for this rank's rows.
  std::pair<Dims, Dims> traffic_with_first_rank(const std::string& name) const;

  std::shared_ptr<Backend> device_;
  std::map<std::string, Entry> entries_;
  VariableLayout layout_;
  Rank rank_, on_host_;
  std::map<std::string, std::shared_ptr<std::byte>> shared_memory_;
};

}  // namespace lockstep::detail::inline libcore
