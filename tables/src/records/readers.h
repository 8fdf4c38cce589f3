// Each passes all the rows of one file to a sink, and rejects a fault by its place.
#pragma once

#include <filesystem>

#include "lockstep/detail/record_sink.h"
#include "lockstep/frame.h"

namespace lockstep::detail::inline libtables {

void read_json_lines(const std::filesystem::path& file, RecordSink& sink);
void read_examples(const std::filesystem::path& file, RecordSink& sink);
/// All but the columns that stay arrays.
void read_frame(const data::Frame& frame, RecordSink& sink);

}  // namespace lockstep::detail::inline libtables
