#pragma once

#include <map>
#include <string>
#include <vector>

namespace lockstep::detail::inline libreports {

struct Point {
  double step, value;
};
/// By the name of a CSS class, which gives the line its colour. Steps rise, and values are finite.
using Curves = std::map<std::string, std::vector<Point>>;

/// An <svg> element. A long curve is drawn as the means of its stretches.
std::string line_chart(Curves curves);

}  // namespace lockstep::detail::inline libreports
