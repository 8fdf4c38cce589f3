find_package(hwy REQUIRED)
find_package(Iconv REQUIRED)
find_package(ICU 60 REQUIRED COMPONENTS uc)
find_package(JPEG REQUIRED)
find_package(libzip REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PNG REQUIRED)
find_package(Threads REQUIRED)
find_package(WebP CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

lockstep_library(data
  src/batches.cpp
  src/cells.cpp
  src/dataset.cpp
  src/digest.cpp
  src/encoding.cpp
  src/epoch_order.cpp
  src/files.cpp
  src/font.cpp
  src/grid.cpp
  src/gzip.cpp
  src/holdout.cpp
  src/idx.cpp
  src/input_file.cpp
  src/npy.cpp
  src/npy_header.cpp
  src/npz.cpp
  src/pixels.cpp
  src/row_history.cpp
  src/row_keys.cpp
  src/sources.cpp
  src/spill_store.cpp
  src/tables.cpp
  src/text_encoding.cpp
  src/transforms.cpp
  src/unicode.cpp
  src/vocabulary.cpp
  src/watched_file.cpp
  src/word_breaks.cpp
)
add_subdirectory(src/csv)
add_subdirectory(src/pictures)
target_link_libraries(lockstep_data
  PUBLIC Lockstep::core
  PRIVATE hwy::hwy Iconv::Iconv ICU::uc JPEG::JPEG libzip::zip nlohmann_json::nlohmann_json PNG::PNG
          Threads::Threads WebP::webp WebP::webpdemux ZLIB::ZLIB
)
# xxHash is used as a header alone.
set_source_files_properties(src/digest.cpp PROPERTIES COMPILE_DEFINITIONS XXH_INLINE_ALL)
target_include_directories(lockstep_data SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
