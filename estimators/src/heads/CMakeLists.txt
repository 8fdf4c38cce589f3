target_sources(lockstep_estimators PRIVATE
  class_head.cpp
  label_head.cpp
  multi_head.cpp
  multi_label_head.cpp
  regression_head.cpp
)
