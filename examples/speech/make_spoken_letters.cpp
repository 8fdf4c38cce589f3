// Makes a data set of the 26 English letters, spoken by espeak-ng, as MFCCs.
//
// This is synthetic speech. The test voices never occur in training, but all come from one synthesizer, so
// accuracy on them says nothing about recordings of people.

#include <CLI/CLI.hpp>
#include <array>
#include <cstdio>
#include <random>

#include "lockstep/detail/outputs.h"
#include "lockstep/detail/text.h"
#include "mfcc.h"

namespace {

namespace fs = std::filesystem;
namespace detail = lockstep::detail;
using detail::cat;

constexpr std::array kTrainingVoices = {"m1",      "m2",      "m3",      "m4",    "m5",     "m6",
                                        "f1",      "f2",      "f3",      "klatt", "klatt2", "Annie",
                                        "Andy",    "Lee",     "linda",   "steph", "david",  "edward",
                                        "grandma", "belinda", "Michael", "zac",   "paul",   "max"};
constexpr std::array kTestVoices = {"m7", "m8", "f4", "f5", "john", "Andrea", "aunty", "travis"};
constexpr std::array kAccents = {"en-us", "en", "en-gb-x-rp", "en-gb-scotland", "en-029"};

std::string output_of(const std::string& command) {
  // NOLINTNEXTLINE(bugprone-command-processor): every word of the command comes from this file.
  FILE* pipe = popen(command.c_str(), "r");
  if (pipe == nullptr) detail::fail("cannot run '", command, "'");
  std::string output;
  std::array<char, 4096> block{};
  while (std::feof(pipe) == 0 && std::ferror(pipe) == 0)
    output.append(block.data(), std::fread(block.data(), 1, block.size(), pipe));
  if (pclose(pipe) != 0) detail::fail("'", command, "' failed; is espeak-ng installed?");
  return output;
}

/// Of a WAV file as espeak-ng writes it.
std::vector<float> samples_of(const std::string& wav) {
  constexpr std::size_t kHeader = 44, kChannelsAt = 22, kRateAt = 24, kBitsAt = 34;
  const auto word = [&](std::size_t at) {
    return static_cast<std::int16_t>(static_cast<std::uint8_t>(wav[at]) |
                                     static_cast<std::uint8_t>(wav[at + 1]) << 8);
  };
  if (wav.size() <= kHeader || !wav.starts_with("RIFF") || word(kChannelsAt) != 1 ||
      word(kRateAt) != speech::kSampleRate || word(kBitsAt) != 16) {
    detail::fail("expected espeak-ng to give 16-bit mono sound at ", speech::kSampleRate, " Hz");
  }
  std::vector<float> samples;
  for (std::size_t at = kHeader; at + 1 < wav.size(); at += 2)
    samples.push_back(static_cast<float>(word(at)) / 32768);
  return samples;
}

/// With an accent, a speed, a pitch and a moment of silence before it, all at random.
std::vector<float> spoken(char letter, const char* voice, std::mt19937& random) {
  const char* accent = kAccents[random() % kAccents.size()];
  const auto words_per_minute = 130 + random() % 70;
  const auto pitch = 30 + random() % 40;
  std::vector<float> samples =
      samples_of(output_of(cat("espeak-ng --stdout -z -v ", accent, '+', voice, " -s ", words_per_minute,
                               " -p ", pitch, ' ', letter)));
  samples.insert(samples.begin(), random() % (speech::kSampleRate / 10), 0);
  return samples;
}

void write_split(const fs::path& folder, std::string_view name, std::span<const char* const> voices,
                 int takes, std::mt19937& random) {
  std::vector<float> features;
  std::vector<std::int32_t> labels;
  for (const char* voice : voices) {
    for (int index = 0; index < 26 * takes; ++index) {
      labels.push_back(index % 26);
      const std::vector<float> frames =
          speech::mfcc(spoken(static_cast<char>('A' + labels.back()), voice, random));
      features.insert(features.end(), frames.begin(), frames.end());
    }
  }
  const std::int64_t rows = std::ssize(labels);
  detail::write_npy(folder / cat(name, "_mfcc.npy"),
                    {{rows, speech::kFrames, speech::kCoefficients}, features});
  detail::write_npy(folder / cat(name, "_letters.npy"), {{rows}, labels});
  std::fputs(cat(name, ": ", rows, " letters in ", voices.size(), " synthetic voices\n").c_str(), stderr);
}

int run(int argc, char** argv) {
  fs::path folder;
  int takes = 2;
  std::uint32_t seed = 0;
  CLI::App app("Makes MFCCs of the 26 letters in synthetic speech. It needs espeak-ng.");
  app.add_option("OUT_DIR", folder, "Gets {train,test}_{mfcc,letters}.npy")->required();
  app.add_option("--takes", takes, "How often each voice says each letter")
      ->check(CLI::Range(1, 100))
      ->capture_default_str();
  app.add_option("--seed", seed, "Decides the accents, speeds and pitches")->capture_default_str();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  std::mt19937 random(seed);
  write_split(folder, "test", kTestVoices, takes, random);
  write_split(folder, "train", kTrainingVoices, takes, random);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
