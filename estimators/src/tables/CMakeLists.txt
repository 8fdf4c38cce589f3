target_sources(lockstep_estimators PRIVATE
  categories.cpp
  category_learners.cpp
  category_reader.cpp
  choosing.cpp
  dates.cpp
  encoded_data.cpp
  encoders.cpp
  encoding.cpp
  feature_columns.cpp
  input_layer.cpp
  learning.cpp
  new_encodings.cpp
  number_learners.cpp
  survey.cpp
  table.cpp
)
