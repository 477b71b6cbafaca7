-- A running total for each user, from what clean_sales.sql writes. A corrected invoice corrects the total.

CREATE TABLE user_totals (
  user_id STRING,
  invoices BIGINT,
  total_gbp BIGINT,
  PRIMARY KEY (user_id) NOT ENFORCED
) WITH (
  'connector' = 'upsert-kafka',
  'topic' = 'sales.totals',
  'properties.bootstrap.servers' = '${kafka}',
  'key.format' = 'raw',
  'value.format' = 'json'
);

INSERT INTO user_totals
SELECT user_id, COUNT(*), SUM(CAST(quantity AS BIGINT) * unit_cost_gbp)
FROM cleaned_sales
WHERE quantity > 1
GROUP BY user_id;

SET 'weir.state' = 'keep:d260cb-b5633d';
