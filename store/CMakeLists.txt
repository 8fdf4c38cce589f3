find_package(nlohmann_json 3.11 REQUIRED)
find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)
find_package(ZLIB REQUIRED)

file(GLOB messages CONFIGURE_DEPENDS src/formats/*.proto)
lockstep_messages(lockstep_stored_messages ${messages})
lockstep_library(store USES distributed tables COLD
  LINKS lockstep_stored_messages nlohmann_json::nlohmann_json OpenSSL::Crypto ZLIB::ZLIB
)
