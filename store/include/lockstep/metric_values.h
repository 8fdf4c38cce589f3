#pragma once

#include <map>
#include <string>
#include <vector>

#include "lockstep/array.h"

namespace lockstep {

/// What an evaluation gives: figures by name, in the order of their names.
class Metrics {
 public:
  double at(const std::string& name) const;
  bool contains(const std::string& name) const { return figures_.contains(name); }
  double& operator[](const std::string& name) { return figures_[name]; }

  auto begin() const { return figures_.begin(); }
  auto end() const { return figures_.end(); }

  /// The figures that are arrays, such as a confusion matrix. The members above leave them out.
  std::map<std::string, Array> arrays;
  /// The classes along the axes of those arrays, under "classes" or "classes/HEAD".
  std::map<std::string, std::vector<std::string>> class_names;
  /// The class that `precision`, `recall` and their like are about, under "positive_class" or
  /// "positive_class/HEAD".
  std::map<std::string, std::string> positive_classes;

 private:
  std::map<std::string, double> figures_;
};

/// One line of JSON.
std::string to_json(const Metrics& metrics);

}  // namespace lockstep
