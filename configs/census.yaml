# Predicts from census answers whether a person earns more than $50,000. scripts/adult fetches the data.
model_dir: ../runs/census

estimator:
  type: dnn_classifier
  hidden_units: [256, 128, 64]
  label: income
  feature_columns:  # without this key Lockstep chooses them, and logs its choice in this form
    - {type: numeric, key: age, standardize: true}
    - {type: numeric, key: education_num, standardize: true}
    - {type: numeric, key: hours_per_week, standardize: true}
    - {type: numeric, key: capital_gain, quantiles: true}  # mostly 0, with a long tail
    - {type: numeric, key: capital_loss, quantiles: true}
    - {type: bucketized, key: age, boundaries: [22, 28, 35, 45, 55, 65]}
    - {type: indicator, key: workclass}
    - {type: indicator, key: marital_status}
    - {type: indicator, key: relationship}
    - {type: embedding, key: occupation, dimension: 8}
    - {type: embedding, key: native_country, min_count: 20, dimension: 4}
    - {type: embedding, cross: [education, occupation], hash_buckets: 1000, dimension: 8}

optimizer: {type: adam, learning_rate: 1e-3}

data:
  train: &files
    format: csv
    path: ../datasets/adult/adult.data
    columns: [age, workclass, fnlwgt, education, education_num, marital_status, occupation, relationship,
              race, sex, capital_gain, capital_loss, hours_per_week, native_country, income]
  eval:
    <<: *files
    path: ../datasets/adult/adult.test
    replace: {income: {"<=50K.": "<=50K", ">50K.": ">50K"}}  # this file's labels end in a full stop

train: {batch_size: 128, epochs: 3}
