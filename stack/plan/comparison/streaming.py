"""What each decision would do to the state of a streaming job."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from stack.plan.comparison.edit import Edit
from stack.plan.comparison.findings import file_findings, sink_findings, source_findings, step_findings
from stack.plan.comparison.finished import settle_finished
from stack.plan.comparison.model import Step
from stack.plan.comparison.operators import is_buffered
from stack.plan.comparison.result import Finding, Handover
from stack.plan.comparison.sources import Source
from stack.plan.comparison.wording import listed


class StreamingEdit(Edit):
    @cached_property
    def findings(self) -> list[Finding]:
        findings = [*source_findings(self), *step_findings(self), *sink_findings(self), *file_findings(self)]
        if not settle_finished(self, self._ids(self.steps)).can_restore:
            bounded = listed(source.text for source in self.old.sources.values() if source.is_bounded)
            reason = f"The job may have read {bounded} to the end, and Flink cannot change finished steps."
            findings.append(Finding("breaking", reason, needs_rebuild=True))
        return findings

    def keeping(self) -> Handover:
        return self._handover(settle_finished(self, self._ids(self.steps)).inherited)

    def resetting(self) -> Handover | None:
        """None where it would empty nothing, or where an empty step would be sent retractions."""
        changed = self.changed_steps
        # A sink's own state cannot be emptied apart from its transactions, since both hang on one id.
        if any(new.consumes_updates or (old and new.node in self.sinks) for old, new in changed):
            return None
        # A bounded source that has been read to its end would not fill the step again.
        spent = {node for node, source in self.sources.items() if source.is_bounded}
        if len(self.old.sources) > 1 and any(spent & self.new.sources_before[new.node] for _, new in changed):
            return None
        emptied = [*(old.title for old, _ in changed if old), *map(_offsets, self._void_offsets)]
        empty = {new.node for _, new in changed}
        intact = {node: old for node, old in self.steps.items() if node not in empty}
        ids, can_restore = settle_finished(self, self._ids(intact))
        return self._handover(ids, emptied) if emptied and can_restore else None

    def dropped(self) -> tuple[str, ...]:
        """State that no part of the new plan takes the place of."""
        replaced = {old.node for old, _ in self.step_pairs() if old}
        steps = [step for step in self.before.all_steps if step.node not in replaced]
        sources = [s for s in self.unresumed if s.name and s.has_position and s not in self._void_offsets]
        resumed = set(self._ids({}).values())
        # A savepoint commits Kafka's transactions. What other connectors have under way is left as it is.
        writers = [
            s for s in self.before.sinks if not (s.node in resumed or s.is_display or s.location.is_kafka)
        ]
        writes = (f"any unfinished writes to {sink.text}" for sink in writers)
        return (*(step.title for step in steps), *map(_offsets, sources), *writes)

    def notes(self) -> Iterator[str]:
        """What a safe edit does to the sinks."""
        for sink in self.after.sinks:
            if sink.node not in self.sinks:
                yield f"The new INSERT into {sink.name} writes from now on."
            elif self.sinks[sink.node].contents != sink.contents:
                yield f"Rows written to {sink.name} follow the new SQL from now on."
        written = {sink.location for sink in self.after.sinks}
        yield from (
            f"Nothing more is written to {s.name}." for s in self.before.sinks if s.location not in written
        )

    def _ids(self, steps: Mapping[int, Step]) -> dict[int, int]:
        was_confined, is_confined = self.confined
        sinks = {n: old for n, old in self.sinks.items() if (old.node in was_confined) == (n in is_confined)}
        return {node: old.node for pairs in (self.sources, steps, sinks) for node, old in pairs.items()}

    def _handover(self, ids: Mapping[int, int], emptied: Iterable[str] = ()) -> Handover:
        holders = {*self.old.sources, *(step.node for step in self.before.steps)}
        holders |= {sink.node for sink in self.before.sinks if sink.materializer or not sink.is_display}
        lost = holders.difference(ids.values())
        for sink in self.after.sinks:
            if old := self.sinks.get(sink.node):
                is_other_writer = is_buffered(self.old, old.node) != is_buffered(self.new, sink.node)
                if is_other_writer or (old.materializer and not sink.materializer):
                    lost.add(old.node)
        return Handover(ids, frozenset(lost), tuple(emptied))

    @cached_property
    def _void_offsets(self) -> list[Source]:
        """Old sources whose topics the job still reads, but where the offsets now mean nothing."""
        newcomers = (source for node, source in self.new.sources.items() if node not in self.sources)
        moved = {old.node for source in newcomers for old in self.left_behind_by(source)}
        return [old for old in self.unresumed if old.node in moved or self.is_replaced(old.location)]


def _offsets(source: Source) -> str:
    return f"the {'offsets' if source.location.is_kafka else 'position'} in {source.text}"
