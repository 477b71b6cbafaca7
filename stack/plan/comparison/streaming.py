"""What each decision would do to the state of a streaming job."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from stack.plan.comparison.edit import Edit
from stack.plan.comparison.findings import is_on_another_broker, sink_findings, source_findings, step_findings
from stack.plan.comparison.finished import settle_finished
from stack.plan.comparison.model import Step
from stack.plan.comparison.result import Finding, Handover
from stack.plan.comparison.sources import Source
from stack.plan.comparison.wording import listed


class StreamingEdit(Edit):
    @cached_property
    def findings(self) -> list[Finding]:
        findings = [*source_findings(self), *step_findings(self), *sink_findings(self)]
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
        emptied = [old.title for old, _ in changed if old]
        emptied += [_offsets(source) for source in self._unused_sources() if self._has_moved(source)]
        gone = {new.node for _, new in changed}
        ids, can_restore = settle_finished(
            self, self._ids({n: s for n, s in self.steps.items() if n not in gone})
        )
        return self._handover(ids, emptied) if emptied and can_restore else None

    def dropped(self) -> tuple[str, ...]:
        """State that no part of the new plan takes the place of."""
        replaced = {old.node for old, _ in self.step_pairs() if old}
        steps = [step for step in self.before.all_steps if step.node not in replaced]
        sources = [s for s in self._unused_sources() if s.name and not self._has_moved(s)]
        return (*(step.title for step in steps), *map(_offsets, sources))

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
        return {node: old.node for pairs in (self.sources, steps, self.sinks) for node, old in pairs.items()}

    def _handover(self, ids: Mapping[int, int], emptied: Iterable[str] = ()) -> Handover:
        holders = {*self.old.sources, *(step.node for step in self.before.steps)}
        holders |= {sink.node for sink in self.before.sinks if sink.materializer or not sink.is_display}
        in_part = {
            old.node
            for sink in self.after.sinks
            if (old := self.sinks.get(sink.node)) and old.materializer and not sink.materializer
        }
        return Handover(ids, frozenset(holders.difference(ids.values()) | in_part), tuple(emptied))

    def _unused_sources(self) -> list[Source]:
        resumed = {source.node for source in self.sources.values()}
        return [source for source in self.old.sources.values() if source.node not in resumed]

    def _has_moved(self, old: Source) -> bool:
        """The new plan reads what stands in its place, where the offsets mean nothing."""
        destinations = self.old.destinations[old.node]
        successors = [
            source
            for node, source in self.new.sources.items()
            if node not in self.sources and not destinations.isdisjoint(self.new.destinations[node])
        ]
        return self.is_replaced(old.location) or is_on_another_broker(old, successors)


def _offsets(source: Source) -> str:
    return f"the {'offsets' if source.location.is_kafka else 'position'} in {source.text}"
