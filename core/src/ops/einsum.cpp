// An equation becomes sums, transpositions and matrix products.

#include <algorithm>
#include <cctype>
#include <map>

#include "ops/common.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {

/// One letter for each axis. The axes of an ellipsis get digits, which count down to '0' at its end.
using Letters = std::string;

bool has(const Letters& letters, char letter) { return letters.find(letter) != Letters::npos; }

Letters filtered(Letters letters, const auto& keep) {
  std::erase_if(letters, [&](char letter) { return !keep(letter); });
  return letters;
}

Letters with_ellipsis_of(Letters text, std::int64_t axes) {
  const std::size_t dots = text.find("...");
  if (dots != Letters::npos) text.erase(dots, 3);
  if (!std::ranges::all_of(text, [](unsigned char letter) { return std::isalpha(letter) != 0; }))
    reject("expected letters and at most one '...' for each operand");
  for (std::int64_t axis = 0; dots != Letters::npos && axis < axes; ++axis)
    text.insert(dots, 1, static_cast<char>('0' + axis));
  return text;
}

struct Equation {
  std::vector<Letters> operands;
  Letters result;
  std::map<char, Dim> sizes;

  Equation(std::string text, const Tensors& tensors) {
    std::erase(text, ' ');
    const std::size_t arrow = text.find("->");
    const std::vector<std::string> terms = split_at(text.substr(0, arrow) + ',', ',');
    const auto count = static_cast<std::size_t>(std::ranges::count(text.substr(0, arrow), ',')) + 1;
    if (count != tensors.size())
      reject("the equation has ", counted(count, "operand"), ", but ", tensors.size(), " were given");
    Letters every;
    for (std::size_t at = 0; at < count; ++at)
      every += operands.emplace_back(letters_for(terms[at], tensors[at]));
    const auto spread = std::ranges::count_if(sizes, [](const auto& entry) { return entry.first <= '9'; });
    if (arrow != std::string::npos) {
      result = with_ellipsis_of(text.substr(arrow + 2), spread);
    } else {
      result = filtered(every,
                        [&](char letter) { return letter > '9' && std::ranges::count(every, letter) == 1; });
      std::ranges::sort(result);
      result = with_ellipsis_of("..." + result, spread);
    }
    for (const char letter : result) {
      if (!has(every, letter) || std::ranges::count(result, letter) > 1)
        reject("the result's letter '", letter, "' must be in an operand, and in the result once");
    }
  }

 private:
  Letters letters_for(const std::string& term, const Tensor& x) {
    const Letters letters = with_ellipsis_of(term, x.rank() - std::ssize(with_ellipsis_of(term, 0)));
    if (std::ssize(letters) != x.rank()) reject('\'', term, "' does not name the axes of ", x.shape());
    for (std::int64_t axis = 0; const char letter : letters) {
      const Dim size = x.dim(axis++);
      Dim& known = sizes.try_emplace(letter, size).first->second;
      if (known == Dim(1)) known = size;
      if (size != known && size != Dim(1))
        reject(letter <= '9' ? "an axis of '...'" : cat('\'', letter, '\''), " is both ", known, " and ",
               size);
    }
    return letters;
  }
};

struct Lettered {
  Tensor x;
  Letters letters;

  Dim size_of(char letter) const { return x.dim(static_cast<std::int64_t>(letters.find(letter))); }

  Tensor in_order(const Letters& order) const {
    Axes axes;
    for (const char letter : order) axes.push_back(static_cast<std::int64_t>(letters.find(letter)));
    return transpose(x, axes);
  }

  /// The tensor with an axis for each letter of `order`, of size 1 where the term lacks the letter.
  Tensor spread_over(const Letters& order) const {
    Shape shape;
    for (const char letter : order) shape.push_back(has(letters, letter) ? size_of(letter) : 1);
    return reshape(in_order(filtered(order, [&](char letter) { return has(letters, letter); })), shape);
  }

  Lettered summed_to(const Letters& kept) const {
    Axes axes;
    for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
      if (!has(kept, letters[axis])) axes.push_back(axis);
    }
    return {sum(x, axes), filtered(letters, [&](char letter) { return has(kept, letter); })};
  }

  /// The letters with that of the batch first, so that merging their axes keeps an example's rows together.
  Letters batch_first(Letters group) const {
    std::ranges::stable_partition(group, [&](char letter) { return size_of(letter).batched(); });
    return group;
  }

  /// The tensor as a stack of matrices, and whether those are transposed, which can save a copy.
  std::pair<Tensor, bool> matrices(const Letters& stacked, const Letters& rows,
                                   const Letters& columns) const {
    const bool transposed = letters != stacked + rows + columns && letters == stacked + columns + rows;
    Shape shape;
    for (const char letter : stacked) shape.push_back(size_of(letter));
    shape.insert(shape.end(), {merged(transposed ? columns : rows), merged(transposed ? rows : columns)});
    return {reshape(transposed ? x : in_order(stacked + rows + columns), shape), transposed};
  }

 private:
  Dim merged(const Letters& group) const {
    std::int64_t factor = 1;
    for (const char letter : group) factor *= size_of(letter).factor();
    return !group.empty() && size_of(group.front()).batched() ? Dim::batch(factor) : Dim(factor);
  }
};

/// Drops the axes that broadcast, and takes the diagonal where a letter repeats.
Lettered plain_term(Lettered term, const std::map<char, Dim>& sizes) {
  for (std::int64_t axis = term.x.rank(); axis-- > 0;) {
    if (term.x.dim(axis) == sizes.at(term.letters[axis])) continue;
    term.x = squeeze(term.x, {axis});
    term.letters.erase(axis, 1);
  }
  for (std::int64_t axis = term.x.rank(); axis-- > 0;) {
    const auto first = static_cast<std::int64_t>(term.letters.find(term.letters[axis]));
    if (first == axis) continue;
    const auto positions = [&](std::int64_t along) {
      Shape shape(term.x.rank(), 1);
      shape[along] = term.x.dim(axis);
      return reshape(arange(term.x.dim(axis)), shape);
    };
    term.x = sum(select(equal(positions(first), positions(axis)), term.x, 0), {axis});
    term.letters.erase(axis, 1);
  }
  return term;
}

Lettered contracted(const Lettered& left, const Lettered& right, const Letters& needed) {
  const Lettered a = left.summed_to(needed + right.letters);
  const Lettered b = right.summed_to(needed + left.letters);
  const auto in_a = [&](char letter) { return has(a.letters, letter); };
  const auto in_b = [&](char letter) { return has(b.letters, letter); };
  const auto is_needed = [&](char letter) { return has(needed, letter); };
  const Letters stacked = filtered(filtered(a.letters, in_b), is_needed);
  const Letters inner = a.batch_first(filtered(a.letters, std::not_fn(is_needed)));
  const Letters rows = a.batch_first(filtered(a.letters, std::not_fn(in_b)));
  const Letters columns = b.batch_first(filtered(b.letters, std::not_fn(in_a)));
  const Letters letters = stacked + rows + columns;
  if (inner.empty()) return {a.spread_over(letters) * b.spread_over(letters), letters};
  const auto [first, transpose_a] = a.matrices(stacked, rows, inner);
  const auto [second, transpose_b] = b.matrices(stacked, inner, columns);
  Shape shape;
  for (const char letter : letters) shape.push_back((in_a(letter) ? a : b).size_of(letter));
  return {reshape(matmul(first, second, transpose_a, transpose_b), shape), letters};
}

}  // namespace
}  // namespace detail::inline libcore

Tensor einsum(std::string_view equation, const Tensors& operands) {
  const detail::Equation parsed =
      detail::check_operands(detail::cat("einsum '", equation, '\''), operands, [&] {
        detail::require_same_dtype(detail::types_of(operands));
        return detail::Equation(std::string(equation), operands);
      });
  const auto term = [&](std::size_t at) {
    return detail::plain_term({operands[at], parsed.operands[at]}, parsed.sizes);
  };
  detail::Lettered product = term(0);
  for (std::size_t at = 1; at < operands.size(); ++at) {
    detail::Letters needed = parsed.result;
    for (std::size_t later = at + 1; later < operands.size(); ++later) needed += parsed.operands[later];
    product = detail::contracted(product, term(at), needed);
  }
  return product.summed_to(parsed.result).in_order(parsed.result);
}

}  // namespace lockstep
