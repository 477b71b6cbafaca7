-- The smallest kind of job: the query itself defines the table that it writes.

CREATE TABLE clicks (
  id STRING,
  event_type STRING,
  ts TIMESTAMP(6)
) WITH (
  'connector' = 'kafka',
  'topic' = 'clickstream',
  'properties.bootstrap.servers' = '${kafka}',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'json'
);

CREATE TABLE uppercased_clicks WITH (
  'connector' = 'kafka',
  'topic' = 'clickstream.uppercased',
  'properties.bootstrap.servers' = '${kafka}',
  'format' = 'json'
) AS
SELECT id, UPPER(event_type) AS event_type, ts FROM clicks;
