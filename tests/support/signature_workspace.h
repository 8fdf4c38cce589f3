#pragma once

#include "support/workspace.h"

namespace lockstep::test {

class SignatureWorkspace : public Workspace {
 protected:
  /// A picture of 8 by 8 pixels for each level, times `scale`.
  static Array greys(const Numbers& levels, DType dtype = DType::uint8, double scale = 1) {
    Array pictures(dtype, {std::ssize(levels), 8, 8, 3});
    for (std::int64_t at = 0; at < pictures.size(); ++at) pictures.set(at, levels[at / 192] * scale);
    return pictures;
  }

  void write_greys(const std::string& folder, const Numbers& levels) const {
    for (int index = 0; const double level : levels) {
      Array picture(DType::uint8, {8, 8, 3});
      for (std::int64_t at = 0; at < picture.size(); ++at) picture.set(at, level);
      detail::write_png(dir_ / cat(folder, '/', index++, ".png"), picture);
    }
  }

  Numbers predicted(const std::string& model, const std::string& input, const Names& more = {},
                    const std::string& output = "output_0") const {
    Names args = {"predict", model, "--input", input, "--output", "out.jsonl"};
    args.insert(args.end(), more.begin(), more.end());
    run(args);
    return jsonl_numbers(dir_ / "out.jsonl").at(output);
  }

  double metric(const Names& args, const std::string& name, int ranks = 0) const {
    return json_numbers(run(args, ranks).out).at(name).front();
  }
};

}  // namespace lockstep::test
