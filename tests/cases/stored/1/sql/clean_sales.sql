-- Sales arrive as Avro with every field a string, and costs such as '£684'. This gives them types.

CREATE TABLE raw_sales (
  invoice_id STRING,
  user_id STRING,
  product_id STRING,
  quantity STRING,
  unit_cost STRING,
  sold_at TIMESTAMP(3) METADATA FROM 'timestamp' VIRTUAL
) WITH (
  'connector' = 'kafka',
  'topic' = 'flink.sales.records',
  'properties.bootstrap.servers' = '${kafka}',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'avro-confluent',
  'avro-confluent.url' = '${registry}'
);

INSERT INTO cleaned_sales
SELECT
  invoice_id,
  user_id,
  product_id,
  CAST(quantity AS INT),
  CAST(REPLACE(unit_cost, '£', '') AS INT),
  sold_at
FROM raw_sales;
