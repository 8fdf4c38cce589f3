#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "lockstep/detail/backend.h"

namespace lockstep::detail::inline libaccel::cpu {

class Lowering {
 public:
  Lowering(const Region& region, int threads) : region_(region), threads_(threads) {}

  const Region& region() const { return region_; }
  int threads() const { return threads_; }
  bool is_fixed(const Tensor& tensor) const { return region_.fixed.contains(tensor); }

  void add(Step step) { steps_.push_back(std::move(step)); }
  /// `source` in another layout, named by `form`. The step from `make` is added only on the first request.
  Tensor derive(const Tensor& source, const std::string& form, const std::function<Step()>& make) {
    Tensor& derived = derived_[{source, form}];
    if (!derived) derived = steps_.emplace_back(make()).outputs.front();
    return derived;
  }

  std::vector<Step> take_steps() { return std::move(steps_); }

 private:
  const Region& region_;
  int threads_;
  std::vector<Step> steps_;
  std::map<std::pair<ValueId, std::string>, Tensor> derived_;
};

}  // namespace lockstep::detail::inline libaccel::cpu
