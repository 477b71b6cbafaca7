"""Verdicts, reasons and decisions for plans from Flink's own planner."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from stack.plan.comparison import TopicChange, compare
from tests.comparison.edits import EDITS
from tests.comparison.jobs import COPY, KAFKA, SUM, compile_job, edit, programs, setting, with_tables

PAIRS = sorted((Path(__file__).parents[1] / "cases" / "edits").iterdir())
BATCH = setting("execution.runtime-mode", "batch")
FILES = (
    "CREATE TABLE files (k STRING, v BIGINT) WITH ('connector'='filesystem', 'path'='/out', 'format'='csv');"
)
SCRIPT = with_tables(
    "INSERT INTO history SELECT customer, amount FROM orders WHERE PARSE_JSON(note) IS NOT NULL;"
)


def deployed(program):
    """With ids that are neither positions nor in order, as after a few edits."""
    return replace(
        program, plan=program.plan.with_ids({node: 1000 - 7 * node for node in program.plan.nodes})
    )


def comparison_of(compiler, old, new, *topic_changes):
    old, new = (compile_job(compiler, sql).program for sql in (old, new))
    return compare(deployed(old), new, topic_changes)


def edited(compiler, name):
    return comparison_of(compiler, EDITS[name].old, EDITS[name].new)


def kinds(program, nodes):
    return sorted(program.plan.kind(node) for node in nodes)


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair.name)
def test_each_pair_of_files_gets_an_allowed_verdict(compiler, pair):
    comparison = comparison_of(compiler, (pair / "old.sql").read_text(), (pair / "new.sql").read_text())
    assert comparison.verdict in (pair / "verdict").read_text().split(), comparison.reasons


@pytest.mark.parametrize("name", EDITS)
def test_each_edit_gets_its_verdict_with_reasons_in_sql_terms_and_usable_ids(compiler, name):
    old, new = programs(compiler, EDITS[name])
    old = deployed(old)

    comparison = compare(old, new)

    assert comparison.verdict == EDITS[name].verdict, comparison.reasons
    assert comparison.reasons
    for text in (*comparison.reasons, *comparison.dropped, *comparison.emptied()):
        assert not re.search(r"\$|2147483647|default_catalog|9092|[0-9a-f]{12}", text)
    assert ("rebuild" in comparison.decisions) == (comparison.verdict != "safe")
    assert "keep" not in comparison.decisions or comparison.verdict == "mixed"
    assert ("reset" in comparison.decisions) == bool(comparison.emptied())
    for decision in comparison.decisions or [None]:
        inherited = comparison.inherited(decision)
        assert len(set(inherited.values())) == len(inherited)
        assert all(new.plan.kind(node) == old.plan.kind(was) for node, was in inherited.items())
    assert compare(old, programs(compiler, EDITS[name])[0]).verdict == "unchanged"


@pytest.mark.parametrize(
    ("name", "reason"),
    {
        "sum: a filter is added": "SUM(amount) by customer holds totals built without the new filter "
        "`amount > 200`.",
        "sum with ttl: the TTL grows": "SUM(amount) by customer holds totals built before the change to the "
        "state's TTL.",
        "sum: casts become lenient": "SUM(CAST(note AS BIGINT)) by customer holds totals built before the "
        "change to 'table.exec.legacy-cast-behaviour'.",
        "join: another column is stored": "The JOIN of orders and refunds on id cannot use the saved state: "
        "its stored columns changed (it now needs `fee`).",
        "tumble: the window grows": "SUM(amount) by customer in TUMBLE(1 minute) becomes SUM(amount) by "
        "customer in TUMBLE(2 minutes), which cannot use the saved state: its window changed.",
        "upsert copy: an expression changes": "The updating table totals holds rows built from `amount`, "
        "not `amount + 1`.",
    }.items(),
)
def test_the_reason_names_what_changed(compiler, name, reason):
    assert edited(compiler, name).reasons == (reason,)


@pytest.mark.parametrize(
    ("name", "decisions"),
    {
        "sum: a filter is added": ("keep", "reset", "rebuild"),
        "sum: SUM becomes MAX": ("reset", "rebuild"),
        "copy: a window is added": ("keep", "rebuild"),
        "sum of sums: a filter is added between": ("keep", "rebuild"),
        "sum of sums: the second aggregate changes": ("rebuild",),
        "two copies: the source is split": ("rebuild",),
        "values join: the values are filtered": ("keep", "rebuild"),
        "copy: the maximum parallelism changes": ("rebuild",),
    }.items(),
)
def test_only_sound_decisions_are_offered(compiler, name, decisions):
    assert edited(compiler, name).decisions == decisions


def test_each_decision_hands_over_its_share_of_the_state(compiler):
    old, new = programs(compiler, EDITS["sum: a filter is added"])
    old = deployed(old)

    comparison = compare(old, new)

    assert kinds(new, comparison.inherited("keep")) == ["group-aggregate", "sink", "table-source-scan"]
    assert comparison.lost("keep") == frozenset()
    assert kinds(new, comparison.inherited("reset")) == ["sink", "table-source-scan"]
    assert kinds(old, comparison.lost("reset")) == ["group-aggregate"]
    assert comparison.emptied() == ("SUM(amount) by customer",)
    assert comparison.inherited("rebuild") == {}


def test_state_that_is_no_longer_needed_is_named_and_is_all_that_may_be_lost(compiler):
    other = "INSERT INTO latest SELECT id, MAX(paid) FROM refunds GROUP BY id;"
    old, new = (compile_job(compiler, with_tables(sql)).program for sql in (SUM + other, SUM))

    comparison = compare(old, new)

    assert (comparison.verdict, comparison.dropped) == (
        "safe",
        ("MAX(paid) by id", "the offsets in topic refunds"),
    )
    assert kinds(old, comparison.lost(None)) == ["group-aggregate", "sink", "table-source-scan"]


def test_a_source_on_another_topic_never_keeps_its_offsets(compiler):
    old, new = programs(compiler, EDITS["sum: the topic changes"])
    assert kinds(new, compare(old, new).inherited("keep")) == ["group-aggregate", "sink"]


@pytest.mark.parametrize(
    ("topic", "kind", "verdict", "decisions", "resumed"),
    [
        ("orders", "replaced", "breaking", ("reset", "rebuild"), ["sink"]),
        (
            "orders",
            "rewritten",
            "mixed",
            ("keep", "reset", "rebuild"),
            ["group-aggregate", "sink", "table-source-scan"],
        ),
        ("totals", "replaced", "breaking", ("rebuild",), []),
        (
            "totals",
            "rewritten",
            "mixed",
            ("keep", "rebuild"),
            ["group-aggregate", "sink", "table-source-scan"],
        ),
    ],
)
def test_a_change_to_a_topic_counts_when_the_sql_is_the_same(
    compiler, topic, kind, verdict, decisions, resumed
):
    program = compile_job(compiler, with_tables(SUM)).program

    comparison = compare(deployed(program), program, [TopicChange(topic, kind, "It happened.")])

    assert (comparison.verdict, comparison.decisions, comparison.reasons[0]) == (
        verdict,
        decisions,
        "It happened.",
    )
    assert kinds(program, comparison.inherited(decisions[0])) == resumed


def test_a_change_to_a_topic_that_the_job_gives_up_does_not_count(compiler):
    change = TopicChange("history", "replaced", "It happened.")
    assert comparison_of(compiler, with_tables(SUM + COPY), with_tables(SUM), change).verdict == "safe"


def test_steps_behind_a_bounded_source_that_may_have_finished_cannot_be_added_to(compiler):
    bounded = ("'again',", "'again', 'scan.bounded.mode' = 'latest-offset',")
    changed = edit("two readers", "", "", "id, fee", "id, fee + 1", first=bounded)
    extended = edit(
        "two readers", "", "", first=bounded, add="INSERT INTO screen SELECT id, amount FROM orders_again;"
    )

    old, new = programs(compiler, changed)
    assert "calc" in kinds(new, compare(old, new).inherited(None))
    assert compare(*programs(compiler, extended)).decisions == ("rebuild",)


def test_a_file_sink_cannot_change_its_format_in_mid_file(compiler):
    old = with_tables(FILES + COPY.replace("history", "files"))
    assert comparison_of(compiler, old, old.replace("'csv'", "'json'")).decisions == ("rebuild",)
    moved = comparison_of(compiler, old, old.replace("/out", "/elsewhere"))
    assert (moved.verdict, moved.dropped) == ("safe", ("any unfinished writes to table files",))


def test_reasons_never_hold_the_value_of_an_option(compiler):
    old = with_tables(SUM).replace(KAFKA, "'properties.bootstrap.servers' = 'private-one:9092'")
    new = old.replace("private-one", "private-two").replace("'on-event'", "'on-periodic'")
    comparison = comparison_of(compiler, old, new)
    assert comparison.verdict == "breaking"
    assert "private" not in repr((comparison.reasons, comparison.dropped, comparison.emptied()))


@pytest.mark.parametrize(
    ("sink", "verdict", "decisions"), [("files", "mixed", ("keep", "rebuild")), ("screen", "safe", ())]
)
def test_an_edit_runs_a_batch_job_again(compiler, sink, verdict, decisions):
    old = BATCH + with_tables(f"{FILES} INSERT INTO {sink} VALUES ('a', 1);")
    comparison = comparison_of(compiler, old, old.replace("'a'", "'b'"))
    assert (comparison.verdict, comparison.decisions) == (verdict, decisions)
    assert comparison_of(compiler, old, old.removeprefix(BATCH)).decisions == ("rebuild",)


@pytest.mark.parametrize(
    ("new", "verdict"),
    [
        (
            re.sub("SELECT|FROM|STRING|PARSE_JSON|CREATE TABLE", lambda word: f"\n{word[0].lower()}", SCRIPT),
            "unchanged",
        ),
        (setting("pipeline.name", "other") + SCRIPT, "safe"),
        (setting("parallelism.default", "2") + SCRIPT, "breaking"),
        (SCRIPT.replace("amount FROM", "fee FROM"), "breaking"),
        (SCRIPT.replace("customer", "Customer"), "breaking"),
        (with_tables(COPY), "breaking"),
    ],
    ids=["layout", "name", "parallelism", "column", "a column's case", "no longer a script"],
)
def test_a_script_is_compared_by_its_tokens(compiler, new, verdict):
    assert compile_job(compiler, SCRIPT).program.script
    comparison = comparison_of(compiler, SCRIPT, new)
    assert (comparison.verdict, comparison.decisions) == (verdict, ("rebuild",) * (verdict == "breaking"))
