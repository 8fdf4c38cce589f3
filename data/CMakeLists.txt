find_package(hwy REQUIRED)
find_package(ICU 60 REQUIRED COMPONENTS uc)
find_package(JPEG REQUIRED)
find_package(libzip REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PNG REQUIRED)
find_package(Threads REQUIRED)
find_package(WebP CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

lockstep_library(data USES core
  LINKS hwy::hwy ICU::uc JPEG::JPEG libzip::zip nlohmann_json::nlohmann_json PNG::PNG Threads::Threads WebP::webp
        WebP::webpdemux ZLIB::ZLIB
)
lockstep_compile_alone(src/pixels.cpp)
target_compile_definitions(lockstep_data PRIVATE XXH_INLINE_ALL)  # xxHash is used as a header alone
target_include_directories(lockstep_data SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
