// Mel-frequency cepstral coefficients: the shape of a sound's spectrum, frame by frame.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace speech {

inline constexpr std::size_t kSampleRate = 22050;
inline constexpr std::size_t kFrames = 64;  ///< 11.6 ms apart, so 0.75 s in all
inline constexpr std::size_t kCoefficients = 13;

/// [kFrames, kCoefficients] for samples in [-1, 1], which are cut or padded with silence.
std::vector<float> mfcc(std::span<const float> samples);

}  // namespace speech
