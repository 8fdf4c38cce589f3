// Reading and writing a table's rows by id. Rows that share an id are found by sorting and added in the order
// in which they were given, as on the CPU, so nothing needs an atomic.

constexpr Long kNoRow = -1;

/// The report of an id out of range. It lies in host memory, and the host checks it after the step.
struct BadId {
  double id;
  Long count;
  Long found;
};

/// Returns the id, or reports it and returns kNoRow if it is not an integer in [0, count).
template <class Id>
Long checked(Id given, Long count, BadId* report) {
  const double id = convert<double>(given);
  if (id >= 0 && id < double(count) && id == double(Long(id))) return Long(id);
  *report = {id, count, 1};
  return kNoRow;
}

/// Like checked(), but accepts kNoRow.
inline Long checked_or_none(Long id, Long count, BadId* report) {
  return id == kNoRow ? kNoRow : checked(id, count, report);
}

/// Orders `count` given rows by id and then by position, those without an id last. No two keys are equal.
struct Keys {
  const Long* sorted;
  Long count;

  static Long first_without_id(Long count) { return (highest<Long>() / count - 1) * count; }
  static Long of(Long id, Long position, Long count) {
    return (id < 0 ? first_without_id(count) : id * count) + position;
  }

  Long id(Long at) const { return sorted[at] / count; }
  bool starts_run(Long at) const {
    return sorted[at] < first_without_id(count) && (at == 0 || id(at - 1) != id(at));
  }

  template <class T>
  T sum_of_run(Long start, const T* column, Long width) const {
    const Long base = id(start) * count;
    T total = 0;
    for (Long at = start; at < count && sorted[at] - base < count; ++at)
      total = op::add(total, column[(sorted[at] - base) * width]);
    return total;
  }
};

/// Sorts each run of `run` keys, by counting the smaller ones.
inline void sort_runs(Long i, const Long* keys, Long* sorted, Long count, Long run) {
  const Long first = i / run * run;
  const Long key = keys[i];
  Long place = first;
  for (Long at = first; at < op::minimum(first + run, count); ++at) place += keys[at] < key;
  sorted[place] = key;
}

/// Merges sorted runs in pairs: a key moves up by the number of smaller ones in the other run.
inline void merge_runs(Long i, const Long* keys, Long* merged, Long count, Long run) {
  const Long other = op::minimum((i / run ^ 1) * run, count);
  const Long key = keys[i];
  Long low = other;
  for (Long high = op::minimum(other + run, count); low < high;) {
    const Long middle = (low + high) / 2;
    if (keys[middle] < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  merged[i / (2 * run) * (2 * run) + i % run + low - other] = key;
}

/// Writes the sum of each id's rows into `table`, which must be zeroed.
template <class T>
void scatter_add(Long i, Keys keys, const T* rows, T* table, Long width) {
  const Long at = i / width, column = i % width;
  if (keys.starts_run(at)) table[keys.id(at) * width + column] = keys.sum_of_run(at, rows + column, width);
}

/// `starts` has the places where runs start, and then numbers beyond the keys.
template <class T>
void merge_rows(Long i, Keys keys, const Long* starts, const T* rows, T* sums, Long width) {
  const Long start = starts[i / width];
  sums[i] = start < keys.count ? keys.sum_of_run(start, rows + i % width, width) : T(0);
}
