"""Seeded edits: a job is drawn from a few choices, and one or two of them are drawn again."""

import random

from tests.comparison.jobs import MINI_BATCH, ONE_PHASE, TTL, Edit, setting, tumble, with_tables

_BY_WINDOW = "window_start, window_end, k"
_REFUNDS = "(SELECT reason, paid, rts FROM refunds) r"
_SHAPES = [
    ("history", "SELECT k, n AS v FROM picked"),
    ("totals", "SELECT k, {call} AS v FROM picked GROUP BY k"),
    ("history", f"SELECT k, {{call}} AS v FROM {tumble('picked')} GROUP BY {_BY_WINDOW}"),
    (
        "history",
        "SELECT k, {call} AS v FROM picked GROUP BY k, HOP(ts, INTERVAL '30' SECOND, INTERVAL '1' MINUTE)",
    ),
    ("history", "SELECT k, {call} OVER (PARTITION BY k ORDER BY ts) AS v FROM picked"),
    ("history", f"SELECT k, n + paid AS v FROM picked JOIN {_REFUNDS} ON note = reason"),
    (
        "history",
        f"SELECT k, n + paid AS v FROM picked JOIN {_REFUNDS} "
        "ON note = reason AND rts BETWEEN ts - INTERVAL '1' MINUTE AND ts",
    ),
    (
        "changes",
        "SELECT k, n AS v FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts DESC) AS place "
        "FROM picked) WHERE place = 1",
    ),
    (
        "changes",
        "SELECT k, n AS v FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY n DESC, amount) "
        "AS place FROM picked) WHERE place <= 2",
    ),
    (
        "history",
        f"SELECT k, n AS v FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY {_BY_WINDOW} "
        f"ORDER BY n DESC, amount) AS place FROM {tumble('picked')}) WHERE place <= 2",
    ),
    (
        "totals",
        f"SELECT k, SUM(v) AS v FROM (SELECT k, {{call}} AS v FROM {tumble('picked')} GROUP BY {_BY_WINDOW}) "
        "GROUP BY k",
    ),
]
# Several choices in each list mean the same, so that many edits are safe without looking it.
_CHOICES = {
    "key": ["customer", "note", "UPPER(customer)", "customer || note"],
    "value": ["amount", "amount + fee", "fee + amount", "amount * 2", "amount + amount", "fee"],
    "filter": [
        "TRUE",
        "amount > 200",
        "200 < amount",
        "NOT amount <= 200",
        "amount > 200 AND note <> 'a'",
        "note <> 'a' AND amount > 200",
        "fee BETWEEN 2 AND 6",
        "fee >= 2 AND fee <= 6",
        "fee IN (2, 3, 4, 5, 6)",
    ],
    "call": ["SUM(n)", "MAX(n)", "MIN(n)", "COUNT(n)", "COUNT(*)", "COUNT(DISTINCT n)"],
    "output": ["k, v", "k, v + 1", "k, v * 2", "k || '!', v"],
    "output filter": ["TRUE", "v > 3", "MOD(v, 2) = 0", "k <> 'ann'"],
    "neighbour": [
        "",
        "INSERT INTO copies SELECT id, fee FROM orders;",
        "INSERT INTO copies SELECT k, n FROM picked;",
        "INSERT INTO copies SELECT k, v FROM (SELECT k, n AS v FROM picked) WHERE v > 300;",
        "INSERT INTO latest SELECT k, v FROM outcome;",
    ],
    "columns": ["id STRING, customer", "extra INT, id STRING, customer", "id VARCHAR(20), customer"],
    "delay": ["'5' SECOND)", "'1' SECOND)", "'40' SECOND)"],
    "table": ["orders", "purchases"],
    "settings": ["", setting("pipeline.name", "renamed"), ONE_PHASE, MINI_BATCH + ONE_PHASE, MINI_BATCH, TTL],
}


def generated_edit(seed):
    draw = random.Random(seed)
    shape = _SHAPES[seed % len(_SHAPES)]
    old = {name: draw.choice(choices) for name, choices in _CHOICES.items()}
    new, redrawn = dict(old), sorted(draw.sample(sorted(_CHOICES), draw.choice([1, 1, 2])))
    for name in redrawn:
        new[name] = draw.choice([choice for choice in _CHOICES[name] if choice != old[name]])
    return Edit(f"seed {seed}: {', '.join(redrawn)}", _sql(shape, old), _sql(shape, new))


def _sql(shape, chosen):
    sink, query = shape
    sql = with_tables(
        setting("table.exec.source.idle-timeout", "0")
        + chosen["settings"]
        + f"CREATE VIEW picked AS SELECT {chosen['key']} AS k, {chosen['value']} AS n, amount, note, ts "
        + f"FROM orders WHERE {chosen['filter']};\n"
        + f"CREATE VIEW outcome AS {query.format(call=chosen['call'])};\n"
        + f"INSERT INTO {sink} SELECT {chosen['output']} FROM outcome WHERE {chosen['output filter']};\n"
        + chosen["neighbour"]
    )
    sql = sql.replace("id STRING, customer", chosen["columns"]).replace("'5' SECOND)", chosen["delay"])
    return sql.replace("TABLE orders", f"TABLE {chosen['table']}").replace(
        "FROM orders", f"FROM {chosen['table']}"
    )
