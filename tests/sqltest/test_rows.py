"""What a job leaves in its sinks, on real Flink."""

from tests.sqltest.jobs import TOTALS, assert_passed, kafka


def test_an_updating_result_is_its_final_table_and_is_compared_by_value(run):
    outcomes = run(
        TOTALS,
        """
right:
  given: &orders
    orders:
      - {customer: no, amount: 1.25}
      - {customer: 007, amount: 2}
      - {customer: no, amount: 0.25}
      - {customer: "null", amount: null}
  expect:
    totals: [{customer: "null", total: null}, {customer: "007", total: 2.00}, {customer: no, total: 1.50}]
    frequency: [{orders: 1, customers: 2}, {orders: 2, customers: 1}]
wrong:
  given: *orders
  expect:
    totals: [{customer: 7}, {customer: no}, {customer: no}, {customer: "null"}]
no input:
  expect: {totals: [], frequency: []}
""",
    )

    assert_passed(outcomes["right"], outcomes["no input"])
    difference = outcomes["wrong"].differences["totals"]
    assert difference.missing == ['{customer: "7"}', '{customer: "no"}']
    assert difference.unexpected == ['{customer: "007"}']


def test_a_late_row_is_dropped_and_the_last_window_closes_at_the_end(run):
    outcomes = run(
        f"""
        CREATE TABLE clicks (
          sent TIMESTAMP_LTZ(3) METADATA FROM 'timestamp', ts AS CAST(sent AS TIMESTAMP(3)),
          seen AS PROCTIME(), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
        ) {kafka("clicks")};
        CREATE TABLE counts {kafka("counts")} AS SELECT window_start, COUNT(*) AS n
        FROM TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '1' MINUTE) GROUP BY window_start, window_end;
        """,
        """
late:
  given:
    clicks:
      - {sent: 2025-01-31 09:00:10}
      - {sent: 2025-01-31 09:01:04}
      - {sent: 2025-01-31T10:00:59+01:00}  # out of order, but in time
      - {sent: 2025-01-31 09:01:05}
      - {sent: 2025-01-31 09:00:30}        # late
  expect:
    counts:
      - {window_start: 2025-01-31 09:00:00.000, n: 2}
      - {window_start: 2025-01-31 09:01:00, n: 2}
""",
    )

    assert_passed(*outcomes.values())


def test_a_join_sees_updates_and_deletions_and_no_hint_reaches_a_real_table(run):
    outcomes = run(
        f"""
        CREATE TEMPORARY TABLE orders (id INT, customer INT) {kafka("orders")};
        CREATE TABLE customers (id INT PRIMARY KEY NOT ENFORCED, name STRING)
        {kafka("customers", value_format="debezium-json")};
        CREATE TABLE named (
          id INT PRIMARY KEY NOT ENFORCED, name STRING, `offset` BIGINT METADATA VIRTUAL
        ) {kafka("named", "upsert-kafka")};
        CREATE VIEW recent AS SELECT * FROM orders
        /*+ OPTIONS('topic' = 'real', 'scan.startup.mode' = 'latest-offset') */;
        INSERT INTO named /*+ OPTIONS('properties.bootstrap.servers' = '127.0.0.1:2') */
        SELECT o.id, c.name FROM recent o LEFT JOIN customers c ON o.customer = c.id;
        """,
        """
join:
  given:
    orders: [{id: 1, customer: 1}, {id: 2, customer: 2}, {id: 3, customer: 3}]
    customers: [{id: 1, name: Ada}, {id: 2, name: Bob}, {id: 1, name: Ada L}, {id: 2, $delete: true}]
  expect:
    named: [{id: 1, name: Ada L}, {id: 2, name: null}, {id: 3, name: null}]
""",
    )

    assert_passed(*outcomes.values())


def test_a_batch_join_that_runs_as_a_script_writes_no_real_file(run, tmp_path):
    files = f"WITH ('connector' = 'filesystem', 'path' = '{tmp_path}/real', 'format' = 'csv')"
    outcomes = run(
        f"""
        SET 'execution.runtime-mode' = 'batch';
        CREATE TABLE a (id INT, x STRING) {files};
        CREATE TABLE b (id INT, y STRING) {files};
        CREATE TABLE joined (x STRING, y STRING) PARTITIONED BY (y) {files};
        INSERT OVERWRITE joined SELECT x, y FROM a JOIN b ON a.id = b.id;
        """,
        """
join:
  given: {a: [{id: 1, x: p}, {id: 2, x: q}], b: [{id: 2, y: r}]}
  expect: {joined: [{x: q, y: r}]}
""",
    )

    assert_passed(*outcomes.values())
    assert not (tmp_path / "real").exists()


def test_a_failing_job_fails_its_own_test_with_the_root_cause(run):
    outcomes = run(
        f"""
        SET 'restart-strategy.type' = 'fixed-delay';
        SET 'restart-strategy.fixed-delay.attempts' = '1000';
        CREATE TABLE raw_costs (cost STRING) {kafka("raw")};
        CREATE TABLE costs {kafka("costs")} AS SELECT CAST(cost AS INT) AS cost FROM raw_costs;
        """,
        """
bad: {given: {raw_costs: [{cost: £684}]}, expect: {costs: []}}
good: {given: {raw_costs: [{cost: 684}]}, expect: {costs: [{cost: 684}]}}
""",
    )

    assert not outcomes["bad"].passed
    assert "£684" in outcomes["bad"].error
    assert_passed(outcomes["good"])


def test_each_type_comes_out_as_it_went_in(run):
    row = """{b: true, f: 0.1, d: 1e-7, big: 12345678901234567890.123456789, round: 100, day: 2025-01-31,
      clock: 09:30:01, ts: 2025-01-31 09:30:00.123456789, ltz: 2025-01-31 09:30:00.5Z, bytes: AAE=,
      s: "é\\n'#: 😀", a: [1, null], m: {y: [1.5], x: []}, r: {n: 1, inner: {t: 2025-01-31}}}"""
    outcomes = run(
        """
        CREATE TABLE everything (
          b BOOLEAN, f FLOAT, d DOUBLE, big DECIMAL(38, 9), `round` DECIMAL(5, 2), `day` DATE, clock TIME,
          ts TIMESTAMP(9), ltz TIMESTAMP_LTZ(3), `bytes` BYTES, s STRING, a ARRAY<INT>,
          m MAP<STRING, ARRAY<DECIMAL(3, 2)>>, r ROW<n INT, `inner` ROW<t TIMESTAMP(3), u STRING>>
        ) WITH ('connector' = 'datagen');
        CREATE TABLE copied WITH ('connector' = 'blackhole') AS SELECT * FROM everything;
        """,
        f"copy: {{given: {{everything: [{row}]}}, expect: {{copied: [{row}]}}}}",
    )

    assert_passed(*outcomes.values())
    assert outcomes["copy"].rows["copied"][0]["big"] == "12345678901234567890.123456789"
