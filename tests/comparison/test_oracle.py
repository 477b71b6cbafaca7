"""What real Flink and Kafka say about the verdicts.

WEIR_ORACLE_SEEDS=N runs N generated edits and the whole table of edits, tries `keep` on breaking edits too,
and prints (with `pytest -s`) which edits were called worse than they proved to be.
"""

import os
from collections import Counter
from dataclasses import replace

import pytest

from stack.plan.comparison import compare
from stack.plan.comparison.streaming import StreamingEdit
from tests.comparison.edits import DECIDED, FOR_THE_ORACLE, SAFE_FOR_EACH_KIND
from tests.comparison.generated import generated_edit
from tests.comparison.jobs import programs
from tests.comparison.oracle import Oracle, Trial

SEEDS = int(os.environ.get("WEIR_ORACLE_SEEDS", "0"))
EVERYDAY_SEEDS = 11
TRIALS_AT_ONCE = 12
STATEFUL_KINDS = {
    *("group-aggregate", "global-group-aggregate", "incremental-group-aggregate", "over-aggregate"),
    *("window-aggregate", "global-window-aggregate", "group-window-aggregate", "window-table-function"),
    *("join", "interval-join", "temporal-join", "window-join", "multi-join"),
    *("rank", "limit", "sort-limit", "window-rank", "deduplicate", "window-deduplicate"),
    *("temporal-sort", "match", "changelog-normalize"),
}


def run(environment, compiler, trials, **options):
    for start in range(0, len(trials), TRIALS_AT_ONCE):
        Oracle(environment, compiler).run(trials[start : start + TRIALS_AT_ONCE], **options)
    return trials


def offered_trials(compiler, edits):
    """A trial for each way in which Weir would resume these edits."""
    for edit in edits:
        comparison = compare(*programs(compiler, edit))
        decisions = [None] if comparison.verdict == "safe" else comparison.decisions
        yield from (Trial(edit, decision) for decision in decisions if decision != "rebuild")


def broken_promises(trials):
    return {
        f"{trial.edit.name} ({trial.decision or 'safe'})": trial.failure or trial.differences
        for trial in trials
        if trial.failure or (trial.differences and not trial.decision)
    }


def test_a_safe_edit_to_each_kind_of_node_emits_what_a_fresh_run_does(environment, compiler):
    plans = [programs(compiler, edit)[1].plan for edit in SAFE_FOR_EACH_KIND]
    assert {plan.kind(node) for plan in plans for node in plan.nodes} >= STATEFUL_KINDS
    assert any(node.get("requireUpsertMaterialize") for plan in plans for node in plan.nodes.values())

    trials = run(environment, compiler, [Trial(edit, None) for edit in SAFE_FOR_EACH_KIND])

    assert broken_promises(trials) == {}
    assert [trial.edit.name for trial in trials if not trial.emitted] == []


def test_each_offered_decision_restores_and_the_oracle_sees_what_keep_gets_wrong(environment, compiler):
    trials = run(environment, compiler, list(offered_trials(compiler, DECIDED)))

    assert broken_promises(trials) == {}
    assert {trial.decision for trial in trials} == {"keep", "reset"}
    assert [trial.edit.name for trial in trials if trial.decision == "keep" and not trial.differences] == []


@pytest.mark.timeout(900 + 3600 * bool(SEEDS) + 30 * SEEDS)
def test_no_generated_edit_is_falsely_safe(environment, compiler, monkeypatch):
    edits = [generated_edit(seed) for seed in range(SEEDS or EVERYDAY_SEEDS)] + FOR_THE_ORACLE * bool(SEEDS)
    trials = list(offered_trials(compiler, edits))

    run(environment, compiler, trials, only_restore=("reset",) if SEEDS else ("keep", "reset"))

    if SEEDS:
        resumed = {trial.edit for trial in trials if trial.decision != "reset"}
        unoffered = [e for e in edits if e not in resumed and compare(*programs(compiler, e)).decisions]
        monkeypatch.setattr("stack.rollout.judge.compare", compare_and_offer_keep)
        report(
            compiler, edits, trials, run(environment, compiler, [Trial(edit, "keep") for edit in unoffered])
        )
    assert broken_promises(trials) == {}


def compare_and_offer_keep(old, new, topic_changes):
    comparison = compare(old, new, topic_changes)
    if not comparison.decisions:
        return comparison
    return replace(comparison, handovers={"keep": StreamingEdit(old, new, topic_changes).keeping()})


def report(compiler, edits, offered, forced):
    verdicts = {edit: compare(*programs(compiler, edit)).verdict for edit in edits}
    print(f"\n{len(edits)} edits: {dict(Counter(verdicts.values()))}")
    print(f"Upgrades as offered: {dict(Counter(trial.decision or 'safe' for trial in offered))}")
    print(f"Safe, with no output after the cut: {sum(not (t.decision or t.emitted) for t in offered)}")
    print(
        f"Forced through keep: {len(forced)}, of which Flink refused {sum(bool(t.failure) for t in forced)}"
    )
    kept = [trial for trial in (*offered, *forced) if trial.decision == "keep"]
    agreeing = [trial for trial in kept if not (trial.failure or trial.differences)]
    print(f"Not called safe, but equal to a fresh run on this input: {len(agreeing)} of {len(kept)}")
    for trial in agreeing:
        print(f"  {verdicts[trial.edit]}: {trial.edit.name}")
