// Layers that turn integers into class numbers and flags, as Keras's IntegerLookup and CategoryEncoding do.

#include <bit>
#include <map>

#include "lockstep/detail/ops/patterns.h"
#include "registry/layer_types.h"

namespace lockstep::detail::inline liblayers {
namespace {

/// An id of -1 sets no flag.
Tensor encoded_ids(Tensor ids, std::int64_t count, const std::string& mode, DType dtype) {
  if (mode == "one_hot" && ids.rank() > 1 && ids.dim(-1) == Dim(1)) ids = squeeze(ids, {-1});
  if (mode != "one_hot") channels_of(ids);
  const Tensor flags = slice(one_hot(ids + 1, count + 1, dtype), -1, 1, count);
  return mode == "one_hot" ? flags : mode == "count" ? sum(flags, {-2}) : max(flags, {-2});
}

/// The id of each value that `table` has, and else `unknown`, by a binary search.
Tensor looked_up(const Tensor& values, const std::map<std::int64_t, std::int64_t>& table,
                 const Tensor& unknown) {
  Dims keys, ids;
  for (const auto& [key, id] : table) {
    keys.push_back(key);
    ids.push_back(id);
  }
  keys.resize(std::bit_ceil(keys.size()), keys.back());
  ids.resize(keys.size(), ids.back());
  const Tensor sorted = constant(Array({std::ssize(keys)}, keys));
  Tensor place = full(values.shape(), 0, DType::int64);
  for (std::size_t step = keys.size() / 2; step > 0; step /= 2) {
    const Tensor later = place + static_cast<double>(step);
    place = select(less(values, gather(sorted, later)), place, later);
  }
  return select(equal(values, gather(sorted, place)), gather(constant(Array({std::ssize(ids)}, ids)), place),
                unknown);
}

/// Whether the integers were float32 on their way here, as a CSV file's are.
bool was_float32(Tensor x) {
  while (x.dtype() != DType::float32 &&
         (Node::of(x).op->kind() == OpKind::view || Node::of(x).op->name() == "cast"))
    x = Node::of(x).inputs.front();
  return x.dtype() == DType::float32;
}

LayerOutputs integer_lookup(const LayerCall& call) {
  return LayerCall::without_mask(call.rearrange([&](const Tensor& x) {
    const std::string mode = call["output_mode"].text();
    const std::int64_t first_unknown = mode == "int" && call["mask_token"] ? 1 : 0;
    const std::int64_t buckets = call["num_oov_indices"].integer();
    std::map<std::int64_t, std::int64_t> table;
    if (call["mask_token"]) table[call["mask_token"].integer()] = first_unknown - 1;
    std::int64_t count = first_unknown + buckets;
    for (const std::int64_t value : call["vocabulary"].integers()) {
      if (constexpr std::int64_t kExact = 1 << 24; (value >= kExact || value <= -kExact) && was_float32(x))
        reject("the vocabulary has ", value,
               ", but its input is float32, which cannot tell that from its neighbours; give it as a .npy "
               "file of int64");
      if (!table.emplace(value, count++).second)
        reject("the vocabulary has ", value, " twice, or as the mask");
    }
    const Tensor values = cast(x, DType::int64);
    constexpr double kNoId = -2;
    const Tensor unknown =
        buckets == 0 ? constant(kNoId, DType::int64)
                     : remainder(values, static_cast<double>(buckets)) + static_cast<double>(first_unknown);
    const Tensor ids = looked_up(values, table, unknown);
    if (mode == "int") return buckets == 0 ? checked_ids(ids, count) : ids;
    return encoded_ids(ids, count, mode, call.scope.float_type());
  }));
}

LayerOutputs category_encoding(const LayerCall& call) {
  return LayerCall::without_mask(call.rearrange([&](const Tensor& x) {
    const std::int64_t count = call["num_tokens"].integer();
    return encoded_ids(checked_ids(x, count), count, call["output_mode"].text(), call.scope.float_type());
  }));
}

}  // namespace

LayerTypes category_layers() {
  using schema::defaulted;
  return {
      {{"integer_lookup",
        {schema::required("vocabulary", schema::list(schema::integer()).sized(1),
                          "The known values, which are numbered after the mask and the unknown ones."),
         defaulted("num_oov_indices", schema::integer().at_least(0), "1",
                   "The ids for other values. With 0, such a value is an error."),
         schema::optional("mask_token", schema::integer(), "The value that gets the id 0, and sets no flag."),
         defaulted("output_mode", schema::choice({"int", "one_hot", "multi_hot", "count"}), "int",
                   "Ids, or flags as in category_encoding.")}},
       integer_lookup},
      {{"category_encoding",
        {schema::required("num_tokens", positive(), "The number of ids."),
         defaulted("output_mode", schema::choice({"one_hot", "multi_hot", "count"}), "multi_hot",
                   "The last two join the ids of the last axis.")}},
       category_encoding}};
}

}  // namespace lockstep::detail::inline liblayers
