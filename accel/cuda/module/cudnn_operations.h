// Problems as graphs of cuDNN's operations.
#pragma once

#include <cudnn_graph.h>

#include <algorithm>

#include "cuda/module/library.h"
#include "cuda/module/parts.h"

#define CUDNN(name) LOCKSTEP_IMPORTED(cudnn, name)
#define CUDNN_CHECKED(name, ...) check_cudnn(CUDNN(name)(__VA_ARGS__), #name)

namespace lockstep::detail::inline libaccel::cuda {

using Attribute = cudnnBackendAttributeName_t;
using Numbers = std::span<const std::int64_t>;
using Extents = std::array<std::int64_t, 4>;

const Library& cudnn();
void check_cudnn(cudnnStatus_t status, const char* call);

/// A cuDNN descriptor, which keeps the descriptors that it refers to alive.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t created = nullptr;
    CUDNN_CHECKED(cudnnBackendCreateDescriptor, type, &created);
    own_.reset(created, CUDNN(cudnnBackendDestroyDescriptor));
  }

  cudnnBackendDescriptor_t get() const { return own_.get(); }

  Descriptor& set(Attribute name, cudnnBackendAttributeType_t type, std::size_t count, const void* values) {
    CUDNN_CHECKED(cudnnBackendSetAttribute, get(), name, type, static_cast<std::int64_t>(count), values);
    return *this;
  }
  Descriptor& set(Attribute name, cudnnBackendAttributeType_t type, auto value) {
    return set(name, type, 1, static_cast<const void*>(&value));
  }
  Descriptor& set(Attribute name, Numbers values) {
    return set(name, CUDNN_TYPE_INT64, values.size(), values.data());
  }
  Descriptor& link(Attribute name, const Descriptor& other) {
    linked_.push_back(other);
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, other.get());
  }

  Descriptor& link(Attribute name, const std::vector<Descriptor>& others) {
    std::vector<cudnnBackendDescriptor_t> raw;
    raw.reserve(others.size());
    for (const Descriptor& other : others) raw.push_back(linked_.emplace_back(other).get());
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, raw.size(), static_cast<const void*>(raw.data()));
  }

  Descriptor finalized() const {
    CUDNN_CHECKED(cudnnBackendFinalize, get());
    return *this;
  }
  /// Finalizes without throwing, because heuristics and plans often do not apply to a problem.
  bool try_finalize() const { return CUDNN(cudnnBackendFinalize)(get()) == CUDNN_STATUS_SUCCESS; }

  /// Reads an attribute, and returns its number of values.
  std::int64_t read(Attribute name, cudnnBackendAttributeType_t type, std::size_t room, void* values) const {
    std::int64_t count = 0;
    CUDNN_CHECKED(cudnnBackendGetAttribute, get(), name, type, static_cast<std::int64_t>(room), &count,
                  values);
    return count;
  }
  std::int64_t number(Attribute name) const {
    std::int64_t value = 0;
    read(name, CUDNN_TYPE_INT64, 1, &value);
    return value;
  }
  /// cuDNN fills descriptors that the caller has made.
  std::vector<Descriptor> descriptors(Attribute name, cudnnBackendDescriptorType_t type,
                                      std::int64_t most) const {
    std::vector<Descriptor> all;
    std::vector<cudnnBackendDescriptor_t> raw;
    while (std::ssize(raw) < most) raw.push_back(all.emplace_back(type).get());
    const std::int64_t count =
        most == 0 ? 0 : read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, raw.size(), static_cast<void*>(raw.data()));
    all.erase(all.begin() + std::min(count, most), all.end());
    for (Descriptor& one : all) one.linked_.push_back(*this);
    return all;
  }

 private:
  std::vector<Descriptor> linked_;
  std::shared_ptr<void> own_;
};

/// A tensor that is not finalized yet.
Descriptor describe_tensor(std::int64_t id, cudnnDataType_t type, const Extents& dims,
                           const Extents& strides);

/// The problem's tensors have the ids from 1 on, in their order, and the scalars the ids after those.
struct Operations {
  std::vector<Descriptor> all;
  std::vector<float> scalars = {};
};

Operations operations_of(const ConvolutionProblem& problem);
Operations operations_of(const AttentionProblem& problem);

}  // namespace lockstep::detail::inline libaccel::cuda
