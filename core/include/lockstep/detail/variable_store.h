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

/// The variables of which a rank does not simply hold a copy.
struct VariableLayout {
  std::map<std::string, TensorType> shared;       ///< a host holds one copy, and each rank updates its share
  std::map<std::string, TensorType> partitioned;  ///< each rank holds the rows that Rank::rows gives it
  std::map<std::string, std::shared_ptr<Backend>> on_shards;  ///< those that a device scope puts elsewhere
};

/// The layout that suits a step. It does not depend on the batch size.
VariableLayout plan_layout(const Graph& step, const Target& target);

/// The values of a model's variables, in their devices' memory and in Keras's layouts. Addresses never
/// change.
class VariableStore {
 public:
  explicit VariableStore(std::shared_ptr<Backend> device) : device_(std::move(device)) {}

  /// Called by all ranks, before the variables are declared. If a host has no room in shared memory, nothing
  /// is shared.
  void arrange(VariableLayout layout, Communicator& communicator);
  /// The same without other ranks.
  void arrange(VariableLayout layout);
  const VariableLayout& layout() const { return layout_; }

  /// Makes room for a variable, whose value is undefined until it is written.
  void declare(const std::string& name, const TensorType& type);
  /// Sorted.
  std::vector<std::string> names() const;
  const TensorType& type(const std::string& name) const { return find(name).type; }

  /// Throws for a partitioned variable.
  Array read(const std::string& name) const;
  /// Of a partitioned variable, this rank keeps its rows.
  void write(const std::string& name, const Array& value);

  Backend& device_of(const std::string& name) const;
  /// What this rank holds: the whole variable, or its rows of a partitioned one.
  std::byte* address(const std::string& name) const { return find(name).memory.get(); }
  std::size_t held_bytes(const std::string& name) const { return byte_size(find(name).held); }
  /// The address of the value that a plan uses as `type`: what this rank holds, or its share of that.
  std::byte* address_as(const std::string& name, const TensorType& type) const;

  /// A store for rank 0 to read or write whole variables in. It has the memory of this one, but for the
  /// partitioned variables, which get memory of their own. On the other ranks it is empty.
  VariableStore whole_on_first_rank() const;
  /// Called by all ranks with such a store: fills its partitioned variables from the ranks' rows.
  void collect(const VariableStore& whole, Communicator& communicator) const;
  /// The same, but gives every rank all the values of rank 0.
  void spread(const VariableStore& whole, Communicator& communicator);

 private:
  struct Entry {
    TensorType type, held;
    std::shared_ptr<std::byte> memory;
  };
  const Entry& find(const std::string& name) const;
  /// All-to-all sizes for a partitioned variable: those of the whole on rank 0, and of this rank's rows.
  std::pair<Dims, Dims> traffic_with_first_rank(const std::string& name) const;

  std::shared_ptr<Backend> device_;
  std::map<std::string, Entry> entries_;
  VariableLayout layout_;
  Rank rank_, on_host_;
  std::map<std::string, std::shared_ptr<std::byte>> shared_memory_;
};

}  // namespace lockstep::detail::inline libcore
