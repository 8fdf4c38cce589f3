#pragma once

#include <string>

namespace lockstep::detail::inline libjobs {

/// A job that `lockstep init` writes, without its `model_dir` and the paths of its data.
struct Recipe {
  std::string summary;    ///< a sentence for the job's first line, and for the log
  std::string model;      ///< the sections `estimator` and `optimizer`
  std::string data_keys;  ///< further keys of `data.train`, each after ", "
  std::string run;        ///< the sections `train` and `eval`
  double holdout = 0;     ///< for data without a part of its own to evaluate on
};

}  // namespace lockstep::detail::inline libjobs
