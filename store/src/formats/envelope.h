// The outer layer of a .pb file: its format's name and version, and a checksum.
#pragma once

#include <google/protobuf/message_lite.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace lockstep::detail::inline libstore {

struct Format {
  const char* name;
  std::uint32_t version;  ///< the version that is written, and the latest that is read
};

std::string serialize_with_envelope(Format format, const google::protobuf::MessageLite& message);
/// Throws InputError on damage, and NewerFormat on a later version.
void parse_with_envelope(Format format, std::string_view bytes, google::protobuf::MessageLite& message);

}  // namespace lockstep::detail::inline libstore
