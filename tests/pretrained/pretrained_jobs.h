// Jobs around the tiny networks that tests/fixtures/pretrained/make.py wrote.
#pragma once

#include "support/workspace.h"

namespace lockstep::test {

inline fs::path fixture(std::string_view name) { return fs::path(FIXTURES "/pretrained") / name; }

inline Numbers stored_numbers(const fs::path& file) { return numbers(contents(data::npy({{"x", file}}))); }

class PretrainedJobs : public Workspace {
 protected:
  /// Writes job.yaml: the layers `before`, a pretrained layer with these keys, and a new head.
  void write_job(const std::string& keys, bool takes_text, const std::string& before = "") {
    input_ = fixture(takes_text ? "texts.csv" : "pictures");
    dir_.write(
        "job.yaml",
        cat("model_dir: model\nestimator:\n  type: model\n  loss: sparse_categorical_crossentropy\n",
            "  layers: [", before, "{type: pretrained, ", keys,
            "}, {type: dense, units: 2, activation: softmax}]\n",
            "optimizer: {type: sgd, learning_rate: 0.1}\ntrain: {batch_size: 4, steps: 1, log_every: 1}\n",
            "data: {train: {format: ", takes_text ? "csv, labels: label" : "image_folder", ", path: '",
            input_, "'}}\n"));
  }

  /// Copies the network into the workspace, where a test may change or remove it.
  void write_job_for(const std::string& network, const std::string& keys = "trainable: false") {
    fs::copy(fixture(network), dir_ / "network",
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
    write_job("model: ./network, " + keys, fs::exists(fixture(network) / "ids.npy"));
  }

  Numbers predicted(const std::string& tensor, const std::string& model = "model") const {
    run({"predict", model, "--input", input_, "--tensor", tensor, "--output", "out.jsonl"});
    return jsonl_numbers(dir_ / "out.jsonl").at(tensor);
  }

  void edit(const std::string& file, const std::string& from, const std::string& to) const {
    std::string text = read_text(dir_ / file);
    dir_.write(file, text.replace(text.find(from), from.size(), to));
  }

  fs::path input_;
};

}  // namespace lockstep::test
