#include "mfcc.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>

namespace speech {
namespace {

using std::numbers::pi;

constexpr std::size_t kWindow = 512, kHop = 256, kBands = 26;
constexpr double kHighestFrequency = 8000;
constexpr double kSilence = 1e-3;  // the energy added to each band, so that its logarithm is finite

using Spectrum = std::array<std::complex<double>, kWindow>;
using Bands = std::array<double, kBands>;

double real(std::size_t count) { return static_cast<double>(count); }

/// Stockham's form of the fast Fourier transform, which needs no reordering.
Spectrum fourier(Spectrum from) {
  Spectrum to;
  for (std::size_t stride = 1; stride < kWindow; stride *= 2) {
    for (std::size_t first = 0; first < kWindow / 2; first += stride) {
      const std::complex<double> turn = std::polar(1.0, -2 * pi * real(first) / kWindow);
      for (std::size_t at = first; at < first + stride; ++at) {
        to[first + at] = from[at] + from[at + kWindow / 2];
        to[first + at + stride] = (from[at] - from[at + kWindow / 2]) * turn;
      }
    }
    from = to;
  }
  return from;
}

/// Of the samples from `start`, with high frequencies raised, under a Hann window.
Spectrum spectrum_at(std::span<const float> samples, std::size_t start) {
  Spectrum frame{};
  for (std::size_t at = 1; at < kWindow && start + at < samples.size(); ++at) {
    const double emphasised = samples[start + at] - 0.97 * samples[start + at - 1];
    frame[at] = emphasised * (1 - std::cos(2 * pi * real(at) / kWindow)) / 2;
  }
  return fourier(frame);
}

/// Under overlapping triangles that are evenly spaced on the mel scale.
Bands log_energies(const Spectrum& spectrum) {
  const auto mel = [](double hertz) { return std::log1p(hertz / 700); };
  Bands energies{};
  for (std::size_t bin = 0; bin < kWindow / 2; ++bin) {
    const double place = (kBands + 1) * mel(real(bin * kSampleRate) / kWindow) / mel(kHighestFrequency);
    const auto rising = static_cast<std::size_t>(place);
    const double height = place - real(rising);
    if (rising < kBands) energies[rising] += height * std::norm(spectrum[bin]);
    if (rising >= 1 && rising <= kBands) energies[rising - 1] += (1 - height) * std::norm(spectrum[bin]);
  }
  std::ranges::transform(energies, energies.begin(),
                         [](double energy) { return std::log(energy + kSilence); });
  return energies;
}

}  // namespace

std::vector<float> mfcc(std::span<const float> samples) {
  std::vector<float> coefficients;
  for (std::size_t frame = 0; frame < kFrames; ++frame) {
    const Bands energies = log_energies(spectrum_at(samples, frame * kHop));
    for (std::size_t order = 0; order < kCoefficients; ++order) {
      double total = 0;
      for (std::size_t band = 0; band < kBands; ++band) {
        total += energies[band] * std::cos(pi * real(order) * (real(band) + 0.5) / kBands);
      }
      coefficients.push_back(static_cast<float>(total * std::sqrt(2.0 / kBands)));
    }
  }
  return coefficients;
}

}  // namespace speech
