"""Everything that keeps an edit to a streaming job from being safe."""

from collections import defaultdict
from collections.abc import Iterator

from stack.plan.comparison.differences import how_built, misfit
from stack.plan.comparison.edit import Edit
from stack.plan.comparison.model import Step
from stack.plan.comparison.result import Finding
from stack.plan.comparison.sinks import Sink
from stack.plan.comparison.sources import Source
from stack.plan.comparison.tables import Location
from stack.plan.comparison.wording import listed, sentence


def source_findings(edit: Edit) -> Iterator[Finding]:
    # The change to a replaced topic brings its own reason.
    for source in (s for s in edit.new.sources.values() if not edit.is_replaced(s.location)):
        own = edit.sources.get(source.node)
        if not own:
            yield _new_source(edit, source)
        elif own.location != source.location:
            added = listed(sorted(source.location.names - own.location.names))
            yield Finding("mixed", f"{source.name} now reads {added} too, from the beginning, in mid-stream.")
        elif any(map(source.shares_rows_with, edit.relieved_by(source))):
            reason = f"{source.text} was read twice, at different offsets, and one reader now takes over from"
            yield Finding("mixed", sentence(f"{reason} the other: a few rows may be missed or repeated"))


def _new_source(edit: Edit, source: Source) -> Finding:
    relieved, fed_its_state = edit.relieved_by(source), edit.fed_the_state_of(source)
    if any(map(source.shares_rows_with, [*edit.fed_the_sinks_of(source), *fed_its_state])):
        reason = f"{source.text} gets a reader that cannot go on from the saved offsets"
        return Finding("mixed", sentence(f"{reason}, so it would repeat or skip rows"), needs_rebuild=True)
    if edit.left_behind_by(source):
        reason = f"{source.name} now reads from another Kafka cluster, where the saved offsets mean nothing."
        return Finding("breaking", reason)
    if source.is_bounded and fed_its_state and any(old.is_bounded for old in relieved):
        return Finding("breaking", sentence(f"{source.text} has changed, and state holds its former rows"))
    replacing = f" in place of {listed(old.text for old in relieved)}" if relieved else ""
    reason = f"{source.text} is a new source{replacing}, and would start in mid-stream"
    return Finding("mixed", sentence(reason))


def step_findings(edit: Edit) -> Iterator[Finding]:
    changed_tables = {
        sink.node
        for sink in edit.after.sinks
        if sink.is_updating and sink.node in edit.sinks and edit.sinks[sink.node].contents != sink.contents
    }
    for old, new in edit.changed_steps:
        finding = _step_finding(old, new)
        # A sink's own state has the table's rows, so the table's reason says it all.
        if finding.verdict == "breaking" or new.node not in changed_tables:
            yield finding


def _step_finding(old: Step | None, new: Step) -> Finding:
    if not old:
        unseen = ", and be sent updates to rows that it never saw" * new.consumes_updates
        return Finding("mixed", sentence(f"{new.title} is new, and would start empty in mid-stream{unseen}"))
    if why := misfit(old, new):
        subject = new.title if old.title == new.title else f"{old.title} becomes {new.title}, which"
        return Finding("breaking", sentence(f"{subject} cannot use the saved state: {why}"))
    feeds = zip(old.feeds, new.feeds, strict=True)
    built = how_built(feeds, [*old.keys, *old.values], [*new.keys, *new.values])
    contents = "totals" if old.family == "aggregate" else "rows"
    return Finding("mixed", sentence(f"{old.title} holds {contents} built {built}"))


def sink_findings(edit: Edit) -> Iterator[Finding]:
    """An updating sink holds what all of its INSERTs have left, so they are compared together."""
    old_writers, resumed = _writers(edit.before.sinks), {old.node for old in edit.sinks.values()}
    changed_steps = {new.exact for _, new in edit.changed_steps}
    for location, writers in _writers(edit.after.sinks).items():
        earlier, subject = old_writers.get(location, []), f"The updating table {writers[0].name}"
        if writers[0].is_display:
            writers, earlier = [sink for sink in writers if sink.is_updating], []
        if edit.is_replaced(location) or not any(sink.is_updating for sink in (*earlier, *writers)):
            continue
        for sink in writers:
            if difference := _difference(edit.sinks.get(sink.node), sink, changed_steps):
                yield Finding("mixed", f"The updating table {sink.name} {difference}.")
        if any(sink.node not in resumed for sink in earlier):
            yield Finding("mixed", f"{subject} holds rows from an INSERT that is gone.")


def file_findings(edit: Edit) -> Iterator[Finding]:
    for sink in edit.after.sinks:
        if (old := edit.sinks.get(sink.node)) and old.file_layout != sink.file_layout:
            reason = f"{sink.name} has unfinished files, which Flink cannot go on with in another layout."
            yield Finding("breaking", reason, needs_rebuild=True)


def _difference(old: Sink | None, new: Sink, changed_steps: set[str]) -> str:
    if not old:
        return "lacks the rows that the new SQL would have written to it so far"
    if old.contents == new.contents:
        return ""
    # Below a step that has changed, it goes without saying that the table has too.
    filters = [{fact.text for fact in sink.facts if fact.kind == "filter"} for sink in (old, new)]
    has_own_change = filters[0] != filters[1] or any(fact.kind == "detail" for fact in old.facts ^ new.facts)
    if not has_own_change and any(fact.key in changed_steps for fact in new.facts):
        return ""
    return f"holds rows built {how_built([(old.facts, new.facts)], old.columns, new.columns)}"


def _writers(sinks: list[Sink]) -> dict[Location, list[Sink]]:
    writers = defaultdict(list)
    for sink in sinks:
        writers[sink.location].append(sink)
    return writers
