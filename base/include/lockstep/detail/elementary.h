// Elementary functions from the basic operations alone, which IEEE 754 defines to the bit. The C library's
// differ in the last place between its versions and between processors. These are within a few units of that
// place.
#pragma once

namespace lockstep::detail::inline libbase::elementary {

double exp(double x);
double log(double x);
double log1p(double x);
double tanh(double x);
double erf(double x);

struct SineAndCosine {
  double sine, cosine;
};
/// Beyond 2⁴⁰, where an angle has few fractional digits left, this is the C library's.
SineAndCosine sincos(double x);
inline double sin(double x) { return sincos(x).sine; }
inline double cos(double x) { return sincos(x).cosine; }

}  // namespace lockstep::detail::inline libbase::elementary
