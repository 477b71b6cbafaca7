"""Jobs under test. Their brokers do not exist, and their secret has no value."""

from stack.sqltest.report import Report


def kafka(topic, connector="kafka", value_format="json"):
    own = "'key.format' = 'json'" if connector == "upsert-kafka" else "'scan.startup.mode' = 'latest-offset'"
    return f"""WITH (
      'connector' = '{connector}', 'topic' = '{topic}', 'value.format' = '{value_format}', {own},
      'properties.bootstrap.servers' = '127.0.0.1:1', 'properties.ssl.key.password' = '${{secret:KEY}}'
    )"""


TOTALS = f"""
CREATE TABLE orders (customer STRING, amount DECIMAL(6, 2), placed TIMESTAMP(3), items TINYINT)
{kafka("orders")};
CREATE TABLE totals (customer STRING, total DECIMAL(10, 2), PRIMARY KEY (customer) NOT ENFORCED)
{kafka("totals", "upsert-kafka")};
CREATE TABLE frequency (orders BIGINT, customers BIGINT) WITH ('connector' = 'print');
INSERT INTO totals SELECT customer, SUM(amount) FROM orders GROUP BY customer;
INSERT INTO frequency SELECT n, COUNT(*) FROM (SELECT COUNT(*) AS n FROM orders GROUP BY customer) GROUP BY n;
"""


def assert_passed(*outcomes):
    assert outcomes
    assert Report(outcomes).ok, "\n".join(Report(outcomes).lines())
