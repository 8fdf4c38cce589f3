#include "loop/warm_start.h"

#include <algorithm>
#include <map>
#include <regex>
#include <set>

#include "execution/variable_pieces.h"
#include "inputs/graph_inputs.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/detail/label_columns.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/table_encoding.h"
#include "lockstep/detail/tokenizer.h"
#include "lockstep/detail/trace.h"
#include "lockstep/detail/weight_source.h"

namespace lockstep::detail::inline libtrain {
namespace {

using Names = std::vector<std::string>;

constexpr std::size_t kListed = 8;

std::regex compiled(const std::string& pattern) {
  try {
    return std::regex(pattern);
  } catch (const std::regex_error& error) {
    reject("'", pattern, "' is not a regular expression: ", error.what());
  }
}

/// A pattern must ask for the optimizer's state by name, so that ".*" does not bring along its step count.
std::set<std::string> selected(const WarmStart& options, const Names& all, const Names& of_optimizers) {
  Names of_model = all;
  std::erase_if(of_model,
                [&](const std::string& name) { return std::ranges::count(of_optimizers, name) > 0; });
  if (options.variables.empty()) return {of_model.begin(), of_model.end()};
  std::set<std::string> names;
  for (const std::string& pattern : options.variables) {
    const std::regex expression = compiled(pattern);
    Names matches = pattern.find("optimizer") == std::string::npos ? of_model : all;
    std::erase_if(matches, [&](const std::string& name) {
      return !std::regex_search(name, expression, std::regex_constants::match_continuous);
    });
    if (matches.empty())
      reject("'", pattern, "' matches none of the variables: ", abridged(of_model, kListed));
    names.insert(matches.begin(), matches.end());
  }
  return names;
}

/// The innermost renamed scope decides, and it sorts after those around it.
std::string name_in_source(const WarmStart& options, const std::string& name) {
  std::string result = name;
  for (const auto& [here, there] : options.renamed) {
    if (is_within_scope(name, here)) result = there + name.substr(here.size());
  }
  return result;
}

/// Whether the variable has a row for each word, and the model only has more words than the source.
bool has_new_words(const TensorType& here, const TensorType& there, const SavedModel& model,
                   const SavedModel& source) {
  const auto has_vocabulary = [](const SavedModel& owner, const TensorType& type) {
    return !type.shape.empty() && std::ranges::any_of(owner.inputs, [&](const ModelInput& input) {
      return input.vocabulary() && Dim(input.vocabulary()->size()) == type.shape.front();
    });
  };
  if (!has_vocabulary(model, here) || !has_vocabulary(source, there)) return false;
  TensorType longer = there;
  longer.shape.front() = here.shape.front();
  return longer == here && there.shape.front().size() < here.shape.front().size();
}

/// Weights are often handed round in 16 bits.
bool holds_values_for(const TensorType& stored, const TensorType& variable) {
  return stored == variable || TensorType{widened(stored.dtype), stored.shape} == variable;
}

void check_fit(const WarmStart& options, const std::set<std::string>& names, const VariableStore& variables,
               const SavedModel& model, const WeightSource& source) {
  for (const auto& renaming : options.renamed) {
    if (std::ranges::none_of(names,
                             [&](const std::string& name) { return is_within_scope(name, renaming.first); }))
      reject("'", renaming.first, "' is renamed, but is no selected variable or scope of this model");
  }
  const TensorTypes& stored = source.types;
  Names faults;
  for (const std::string& name : names) {
    const std::string there = name_in_source(options, name);
    const auto found = stored.find(there);
    if (found == stored.end()) {
      faults.push_back(cat('\'', there, "' is not stored"));
    } else if (!holds_values_for(found->second, variables.type(name)) &&
               !(source.model && has_new_words(variables.type(name), found->second, model, *source.model))) {
      faults.push_back(
          cat('\'', there, "' is stored as ", found->second, ", but the model has ", variables.type(name)));
    }
  }
  if (faults.empty()) return;
  Names stored_names;
  for (const auto& [name, type] : stored) stored_names.push_back(name);
  reject(source.origin, " does not fit the model; select fewer variables, or rename them:\n  ",
         abridged(faults, kListed, "\n  "),
         source.model ? "" : "\nit has " + abridged(stored_names, kListed));
}

/// What the weights depend on. A date is the same date in either order.
std::string encoded_meaning(const ModelInput& input) {
  if (const auto* tokens = input.encoded_as<TokenEncoding>()) return tokens->tokenizer.definition();
  const auto* table = input.encoded_as<TableEncoding>();
  if (table == nullptr) return {};
  const auto encoding = std::make_shared<ColumnEncoding>(*table->learned);
  encoding->inherited = false;
  encoding->day_first.reset();
  encoding->date_marks.clear();
  return encode(ModelInput{.encoding = std::make_shared<TableEncoding>(encoding)});
}

/// A column of a table is known by its name, and an array by its place.
bool reads_alike(const ModelInput& here, const SavedModel& source) {
  const auto there = std::ranges::find(source.inputs, here.key(), &ModelInput::key);
  if (there == source.inputs.end()) {
    const auto is_of_table = [](const ModelInput& input) {
      return !input.column.is_label && (input.encoded_as<TableEncoding>() || input.column.dims.empty());
    };
    return !is_of_table(here) || std::ranges::none_of(source.inputs, is_of_table);
  }
  return encoded_meaning(here) == encoded_meaning(*there);
}

/// The prediction graph reads averages, which a warm start may fill from their originals.
std::set<std::string> with_originals(std::set<std::string> variables, const Originals& originals) {
  for (const auto& [copy, original] : originals) {
    if (variables.contains(copy)) variables.insert(original);
  }
  return variables;
}

/// Under another encoding the shapes may still fit, but the weights mean something else.
void check_inputs(const std::set<std::string>& names, const SavedModel& model, const Originals& originals,
                  const WeightSource& source) {
  for (const ModelInput& input : model.inputs) {
    if (reads_alike(input, source.model.value())) continue;
    for (const std::string& name : with_originals(first_variables(model.graph, input.key()), originals)) {
      if (!names.contains(name)) continue;
      reject("'", name, "' reads the feature '", input.column.name, "', which ", source.origin,
             " lacks or encodes otherwise; keep its features, or select `variables` without that one");
    }
  }
}

/// The lists of classes that have names, by head.
std::map<std::string, Names> named_classes(const SavedModel& model) {
  std::map<std::string, Names> classes = model.head_class_names;
  for (const ModelInput& input : model.inputs) {
    if (!input.column.classes.empty()) classes[""] = input.column.classes;
  }
  if (!model.class_names.empty()) classes[""] = model.class_names;
  std::erase_if(classes,
                [](const auto& head) { return head.second == numbered_categories(std::ssize(head.second)); });
  return classes;
}

/// A model without names has its classes in the order of their numbers, which folders 0, 1, 10, 2 are not in.
void add_numbered_classes(std::map<std::string, Names>& classes, const std::map<std::string, Names>& others) {
  for (const auto& [head, names] : others) {
    if (are_reordered_numbers(names)) classes.try_emplace(head, numbered_categories(std::ssize(names)));
  }
}

/// The variables that have a place for each class. A conditional generator's are those that read the class.
/// The last one that a prediction reads stands for a classifier's.
std::set<std::string> variables_of_classes(const SavedModel& model, const Originals& originals) {
  const bool has_labels =
      std::ranges::any_of(model.inputs, [](const ModelInput& input) { return input.column.is_label; });
  for (const ModelInput& input : model.inputs) {
    if (has_labels || input.column.name != "label") continue;
    return with_originals(first_variables(model.graph, input.key()), originals);
  }
  std::string last;
  for (const NodePtr& node : model.graph.nodes()) {
    if (const auto* stored = node->op_as<StoredValue>()) last = stored->key;
  }
  return with_originals({last}, originals);
}

void check_classes(const std::set<std::string>& names, const SavedModel& model, const Originals& originals,
                   const WeightSource& source) {
  std::set<std::string> layers;
  for (const std::string& name : variables_of_classes(model, originals)) {
    if (names.contains(name) && !name.ends_with("/singular_vector"))
      layers.insert(name.substr(0, name.rfind('/')));
  }
  if (layers.empty()) return;
  std::map<std::string, Names> earlier = named_classes(source.model.value());
  std::map<std::string, Names> now = named_classes(model);
  add_numbered_classes(earlier, now);
  add_numbered_classes(now, earlier);
  for (const auto& [head, classes] : now) {
    const auto there = earlier.find(head);
    if (there == earlier.end() || there->second == classes) continue;
    reject(source.origin, " has the classes ", abridged(there->second, kListed), ", but this model has ",
           abridged(classes, kListed),
           "; list the same ones, as a folder's `classes` or a `label_vocabulary`, or select `variables` "
           "without '",
           join(layers, "', '"), '\'');
  }
}

/// The variables to take from the source, each with its name there.
std::map<std::string, std::string> checked_selection(WarmStart options, const VariableStore& variables,
                                                     const TrainGraph& traced, const SavedModel& model,
                                                     const WeightSource& source) {
  std::set<std::string> names = selected(options, variables.names(), traced.optimizer_variables);
  const Originals originals = originals_of_copies(*traced.trace);
  // An average that the source lacks starts from the weights. An export has only the average.
  for (const auto& [copy, original] : originals) {
    if (!names.contains(original)) continue;
    if (const std::string average = name_in_source(options, copy); !source.types.contains(average)) {
      names.erase(copy);
    } else if (!source.types.contains(name_in_source(options, original))) {
      options.renamed[original] = average;
    }
  }
  check_fit(options, names, variables, model, source);
  if (source.model) {
    check_inputs(names, model, originals, source);
    check_classes(names, model, originals, source);
  }
  std::map<std::string, std::string> selection;
  for (const std::string& name : names) selection[name] = name_in_source(options, name);
  return selection;
}

/// Reads a stored tensor piece by piece where its format allows, in a variable's dtype.
class StoredTensor {
 public:
  StoredTensor(const WeightSource& source, std::string name, DType dtype)
      : source_(source), name_(std::move(name)), type_(source.types.at(name_)), dtype_(dtype) {
    if (!source.read_piece) whole_ = source.read(name_);
  }

  std::int64_t bytes() const { return static_cast<std::int64_t>(byte_size({dtype_, type_.shape})); }

  void read(std::int64_t offset, std::span<std::byte> piece) const {
    const auto width = static_cast<std::int64_t>(size_of(dtype_));
    const auto stored_offset = offset / width * static_cast<std::int64_t>(size_of(type_.dtype));
    Array stored(type_.dtype, {std::ssize(piece) / width});
    if (whole_) {
      std::copy_n(whole_->bytes().begin() + stored_offset, stored.bytes().size(), stored.bytes().begin());
    } else {
      source_.read_piece(name_, stored_offset, stored.bytes());
    }
    convert_elements(view_of(stored), {dtype_, stored.dims(), piece.data()});
  }

 private:
  const WeightSource& source_;
  std::string name_;
  TensorType type_;
  DType dtype_;
  std::optional<Array> whole_;
};

}  // namespace

std::optional<SavedModel> warm_start_model(const Session& session) {
  const std::filesystem::path& path = session.config().warm_start_from.path;
  if (path.empty()) return std::nullopt;
  const std::string manifest = from_first_rank(session.communicator(), [&] {
    const std::optional<SavedModel> model =
        located("warm_start_from", [&] { return open_weights(path).model; });
    return model ? encode(Manifest{.model = *model}) : "";
  });
  return manifest.empty() ? std::nullopt : std::optional(decode_manifest(manifest).model);
}

void warm_start(const Session& session, const TrainGraph& traced, const SavedModel& model) {
  const WarmStart& options = session.config().warm_start_from;
  const VariableStore& variables = *session.variables();
  const Originals originals = originals_of_copies(*traced.trace);
  WeightSource source;                           // on rank 0
  std::map<std::string, std::string> selection;  // likewise
  session.on_first_rank([&] {
    located("warm_start_from", [&] {
      source = open_weights(options.path);
      selection = checked_selection(options, variables, traced, model, source);
    });
    session.log("warm start: ", counted(std::ssize(selection), "variable"), " from ", source.origin);
  });
  for (const std::string& name : variables.names()) {
    const DType dtype = variables.type(name).dtype;
    std::optional<StoredTensor> stored;
    // The rows of new words keep their initial values, which an average shares with its original.
    std::int64_t bytes = 0;
    session.on_first_rank([&] {
      auto found = selection.find(name);
      if (found == selection.end() && originals.contains(name)) found = selection.find(originals.at(name));
      if (found == selection.end()) return;
      located("warm_start_from", [&] { bytes = stored.emplace(source, found->second, dtype).bytes(); });
    });
    session.communicator().broadcast(std::as_writable_bytes(std::span(&bytes, 1)), 0, {});
    const auto read = [&](std::int64_t offset, std::span<std::byte> piece) {
      located("warm_start_from", [&] {
        stored->read(offset, piece);
        if (!is_finite(dtype, piece)) reject("the value for '", name, "' is not finite");
      });
    };
    write_in_pieces(session, name, read, bytes);
  }
}

}  // namespace lockstep::detail::inline libtrain
