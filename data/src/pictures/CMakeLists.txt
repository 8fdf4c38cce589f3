target_sources(lockstep_data PRIVATE
  arrays.cpp
  embeddings.cpp
  images.cpp
  jpeg_codec.cpp
  layouts.cpp
  metadata.cpp
  orientation.cpp
  picture.cpp
  picture_files.cpp
  pixel_ranges.cpp
  png_codec.cpp
  resize.cpp
  row_cache.cpp
  splits.cpp
  webp_codec.cpp
)
