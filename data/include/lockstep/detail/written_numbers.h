// Numbers as people and spreadsheets write them.
#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::detail::inline libdata {

inline constexpr double kNoNumber = std::numeric_limits<double>::quiet_NaN();

/// The value of a finite number as programs write it, such as "-1.5e3". Any other text gives kNoNumber.
double plain_number(std::string_view text);

/// Parses a number as a spreadsheet shows it, with `decimal` as the decimal mark. The other mark, a space or
/// an apostrophe may group thousands. A currency or percent sign is dropped. "(5)" and "5-" are negative.
double written_number(std::string_view text, char decimal);

/// Whether `text` is in Excel's accounting format: "$(5.00)" for -5, or "$-" for 0.
bool is_accounting(std::string_view text);

inline constexpr std::string_view kPercent = "%", kPlain = "plain";

/// The percent or currency sign in the text of a number. Empty if it has none.
std::string_view sign_of(std::string_view number);

/// Converts 12.3 to exactly the double that "0.123" parses to. Dividing by 100 may round differently.
double hundredth(double number);

struct Readings {
  double with_point, with_comma;
};
Readings both_readings(std::string_view text);

/// Whether the text is a number with either decimal mark.
bool could_be_number(std::string_view text);

}  // namespace lockstep::detail::inline libdata
