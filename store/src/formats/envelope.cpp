#include "formats/envelope.h"

#include "formats.pb.h"
#include "lockstep/detail/manifest.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libstore {
namespace {

std::uint32_t checksum_of(const stored::Envelope& envelope) {
  return checksum(checksum(0, cat(envelope.format(), envelope.version())), envelope.payload());
}

}  // namespace

std::string serialize_with_envelope(Format format, const google::protobuf::MessageLite& message) {
  stored::Envelope envelope;
  envelope.set_format(format.name);
  envelope.set_version(format.version);
  if (!message.SerializeToString(envelope.mutable_payload())) fail("a ", format.name, " cannot exceed 2 GB");
  envelope.set_crc32(checksum_of(envelope));
  return envelope.SerializeAsString();
}

void parse_with_envelope(Format format, std::string_view bytes, google::protobuf::MessageLite& message) {
  stored::Envelope envelope;
  if (!envelope.ParseFromString(std::string(bytes)) || envelope.format() != format.name ||
      envelope.crc32() != checksum_of(envelope)) {
    reject("it is damaged, or is not in the format ", format.name);
  }
  if (envelope.version() > format.version) {
    throw NewerFormat(cat("a later Lockstep wrote it, in version ", envelope.version(), " of ", format.name,
                          "; this one reads up to version ", format.version));
  }
  if (!message.ParseFromString(envelope.payload())) reject("it is damaged");
}

}  // namespace lockstep::detail::inline libstore
