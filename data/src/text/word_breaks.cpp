#include "text/word_breaks.h"

#include <unicode/brkiter.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include <algorithm>
#include <memory>

#include "lockstep/detail/cell_text.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/unicode.h"

namespace lockstep::detail::inline libdata {
namespace {

void check(UErrorCode status) {
  if (U_FAILURE(status) != 0) fail("cannot split Unicode text: ", u_errorName(status));
}

/// Uses ICU's root locale, so that every machine splits words alike.
icu::BreakIterator& word_breaks() {
  thread_local const std::unique_ptr<icu::BreakIterator> kBreaks = [] {
    UErrorCode status = U_ZERO_ERROR;
    std::unique_ptr<icu::BreakIterator> made(
        icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), status));
    check(status);
    return made;
  }();
  return *kBreaks;
}

icu::UnicodeString folded(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* folding = icu::Normalizer2::getNFKCCasefoldInstance(status);
  check(status);
  icu::UnicodeString result = folding->normalize(
      icu::UnicodeString::fromUTF8({text.data(), static_cast<std::int32_t>(text.size())}), status);
  check(status);
  return result;
}

bool starts_word(UChar32 code) {
  return code != static_cast<UChar32>(kReplacementCharacter) &&
         (U_GET_GC_MASK(code) & (U_GC_L_MASK | U_GC_N_MASK | U_GC_SO_MASK)) != 0;
}

}  // namespace

std::vector<std::string> unicode_words(std::string_view piece) {
  if (std::ranges::all_of(piece, is_ascii)) return {std::string(piece)};
  const icu::UnicodeString text = folded(piece);
  icu::BreakIterator& breaks = word_breaks();
  breaks.setText(text);
  std::vector<std::string> words;
  for (std::int32_t start = breaks.first(), end = breaks.next(); end != icu::BreakIterator::DONE;
       start = end, end = breaks.next()) {
    if (starts_word(text.char32At(start)))
      text.tempSubStringBetween(start, end).toUTF8String(words.emplace_back());
  }
  return words;
}

}  // namespace lockstep::detail::inline libdata
