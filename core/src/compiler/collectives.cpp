#include "compiler/collectives.h"

#include <algorithm>
#include <utility>

#include "compiler/passes.h"
#include "lockstep/ops.h"
#include "ops/exchanges.h"
#include "ops/transfers.h"

namespace lockstep::detail::inline libcore {

void AllReduceBatcher::add(const Tensor& global, const Tensors& terms, Kind kind) {
  locals_[global].pending = true;
  requests_.push_back({{global}, terms, kind});
}

void AllReduceBatcher::add_moments(const Node& node, const Tensors& own, const Dims& rows, Kind kind) {
  const Shape column = {element_count(dims_of(own[0].shape())), 1};
  Tensors terms;
  for (std::size_t term = 0; term < rows.size(); ++term) {
    const Tensor count = full(column, static_cast<double>(rows[term]), kind.dtype);
    terms.push_back(concat({count, reshape(own[2 * term], column), reshape(own[2 * term + 1], column)}, 1));
  }
  for (const Tensor& output : node.outputs()) locals_[output].pending = true;
  requests_.push_back({node.outputs(), terms, kind});
}

std::set<AllReduceBatcher::Kind> AllReduceBatcher::urgent_kinds() const {
  std::set<Kind> kinds;
  for (const Request& request : requests_) {
    if (std::ranges::any_of(request.globals,
                            [&](const Tensor& global) { return sharding_.traits(global).urgent; }))
      kinds.insert(request.kind);
  }
  return kinds;
}

void AllReduceBatcher::reduce(const std::set<Kind>& kinds) {
  for (const Kind& kind : kinds) {
    while (std::ranges::find(requests_, kind, &Request::kind) != requests_.end()) reduce_one_bucket(kind);
  }
}

void AllReduceBatcher::reduce_all() {
  while (!requests_.empty()) reduce_one_bucket(requests_.front().kind);
}

void AllReduceBatcher::reduce_one_bucket(Kind kind) {
  std::vector<Request> bucket;
  std::vector<Tensors> parts;
  std::size_t bytes = 0;
  std::erase_if(requests_, [&](const Request& request) {
    const std::size_t size = byte_size(type_of(request.terms.front()));
    if (request.kind != kind || (!bucket.empty() && bytes + size > bucket_bytes_)) return false;
    bucket.push_back(request);
    parts.push_back(request.terms);
    bytes += size;
    return true;
  });
  const OriginGuard origin(Node::of(parts.back().front()).origin);
  const Tensors reduced = all_reduce(parts, kind.combiner, {kind.addends});
  for (std::size_t at = 0; at < bucket.size(); ++at) deliver(bucket[at], reduced[at]);
}

void AllReduceBatcher::deliver(const Request& request, const Tensor& reduced) {
  const OriginGuard origin(Node::of(request.terms.front()).origin);
  for (std::int64_t at = 0; at < std::ssize(request.globals); ++at) {
    const Tensor& global = request.globals[at];
    LocalTensor& forms = locals_[global];
    forms.whole = request.kind.combiner == Combiner::moments
                      ? reshape(slice(reduced, 1, 1 + at, 1), global.shape())
                      : reduced;
    locals_.settle(global);
  }
}

GradientReducer::GradientReducer(LocalTensors& locals, const Target& target, const BatchSplit& split)
    : locals_(locals),
      placement_(target.exchange.placement.value_or(Placement{})),
      bfloat16_(target.exchange.bfloat16),
      // A bucket is cut into a message per rank, which should not get too short.
      bucket_bytes_(target.exchange.bucket_bytes * std::max(1, target.rank.count / 64)),
      split_(split) {}

void GradientReducer::add(const Tensor& global, const Tensors& terms) {
  locals_[global].pending = true;
  const std::size_t bytes = byte_size(type_of(global));
  if (bytes >= bucket_bytes_) {  // a large gradient is sent alone, without packing
    send({{global}, {terms}});
    return;
  }
  bucket_.globals.push_back(global);
  bucket_.terms.push_back(terms);
  bucket_.bytes += bytes;
  if (bucket_.bytes >= bucket_bytes_) send(std::exchange(bucket_, {}));
}

void GradientReducer::send(const Bucket& bucket) {
  const Origin origin = Node::of(bucket.terms.back().front()).origin;
  const OriginGuard guard(origin);
  const std::vector<Tensors> parts =
      placement_.on_host.count > 1 ? sum_on_host(bucket.terms, split_.tree(), placement_) : bucket.terms;
  if (placement_.host.count == 1) {
    deliver(bucket.globals, term_by_term(parts));
    return;
  }
  std::vector<Shape> shapes;
  shapes.reserve(parts.size());
  for (const Tensors& part : parts) shapes.push_back(part.front().shape());
  in_flight_.emplace_back(
      [this, origin, shapes, globals = bucket.globals, started = start_sum(parts, split_.tree(), bfloat16_)] {
        const OriginGuard later(origin);
        deliver(globals, finish(started, shapes));
      });
}

void GradientReducer::deliver(const Tensors& globals, const Tensors& sums) {
  for (std::size_t at = 0; at < globals.size(); ++at) {
    LocalTensor& forms = locals_[globals[at]];
    (placement_.on_host.count > 1 ? forms.share : forms.whole) = sums[at];
    locals_.settle(globals[at]);
  }
}

void GradientReducer::add_rows_of(const Node& node) {
  locals_[node.output(0)].pending = true;
  Tensors started;
  for (const Tensor& operand : node.inputs) {
    const Tensor input = stored_form(operand);
    started.push_back(batch_axis(input.shape())
                          ? start_gathering_rows(locals_.local(input), locals_.batch_layout(input))
                          : Tensor());
  }
  in_flight_.emplace_back([this, &node, started] {
    const OriginGuard origin(node.origin);
    Tensors inputs;
    for (std::size_t at = 0; at < started.size(); ++at) {
      const Tensor& input = node.inputs[at];
      const Shape shape = at_batch(input.shape(), split_.batch());
      inputs.push_back(
          started[at]
              ? cast(finish_gathering_rows(started[at], locals_.batch_layout(input), shape), input.dtype())
              : locals_.whole(input));
    }
    locals_[node.output(0)].whole = detail::apply(node.op->bind({split_.batch()}), inputs).front();
    locals_.settle(node.output(0));
  });
}

void GradientReducer::complete_oldest() {
  if (!bucket_.globals.empty()) send(std::exchange(bucket_, {}));
  if (in_flight_.empty()) return;
  in_flight_.front()();
  in_flight_.pop_front();
}

}  // namespace lockstep::detail::inline libcore
