target_sources(lockstep_data PRIVATE
  block_cache.cpp
  cell_text.cpp
  footer.cpp
  layout.cpp
  numbers.cpp
  paths.cpp
  records.cpp
  sample.cpp
  signs.cpp
  source.cpp
  table.cpp
  tally.cpp
  text_file.cpp
)
