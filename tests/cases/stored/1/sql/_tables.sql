-- Every job starts with the files whose names begin with an underscore.

CREATE TABLE cleaned_sales (
  invoice_id STRING,
  user_id STRING,
  product_id STRING,
  quantity INT,
  unit_cost_gbp INT,
  sold_at TIMESTAMP(3),
  PRIMARY KEY (invoice_id) NOT ENFORCED
) WITH (
  'connector' = 'upsert-kafka',
  'topic' = 'sales.cleaned',
  'properties.bootstrap.servers' = '${kafka}',
  'key.format' = 'csv',
  'value.format' = 'csv'
);
