"""Two streaming plans, traced and laid side by side."""

from collections.abc import Iterable, Sequence

from stack.plan.comparison.model import Step
from stack.plan.comparison.operators import confined_nodes
from stack.plan.comparison.pairing import pair_sinks, pair_sources, pair_steps
from stack.plan.comparison.result import TopicChange
from stack.plan.comparison.sources import Source
from stack.plan.comparison.tables import Location
from stack.plan.comparison.trace import Graph
from stack.plan.model import Program


class Edit:
    """`sources`, `steps` and `sinks` give the old part for each new node that has one."""

    def __init__(self, old: Program, new: Program, topic_changes: Sequence[TopicChange]) -> None:
        self.old, self.new = graphs = Graph(old), Graph(new)
        self.topic_changes = [change for change in topic_changes if not self._was_given_up(change.topic)]
        resumable = [source for source in self.old.sources.values() if not self.is_replaced(source.location)]
        self.sources = pair_sources(resumable, graphs)
        self._successors = {old.node: node for node, old in self.sources.items()}
        self.unresumed = [old for old in self.old.sources.values() if old.node not in self._successors]

        readers: dict[int, object] = {node: ["new", node] for node in self.new.sources}
        for node, source in self.sources.items():
            is_rewritten = self._underwent("rewritten", source.location)
            readers[node] = ["rewritten", source.node] if is_rewritten else source.node
        self.before = self.old.trace({node: node for node in self.old.sources})
        self.after = self.new.trace(readers)

        self.steps = pair_steps(self.before.steps, self.after.steps, graphs)
        resumable_sinks = [sink for sink in self.before.sinks if not self.is_replaced(sink.location)]
        self.sinks = pair_sinks(resumable_sinks, self.after.sinks, graphs)
        self.confined = confined_nodes(self.old), confined_nodes(self.new)
        self.changed_steps = [(a, b) for a, b in self.step_pairs() if not a or a.exact != b.exact]

    def is_replaced(self, location: Location) -> bool:
        return self._underwent("replaced", location)

    def step_pairs(self) -> Iterable[tuple[Step | None, Step]]:
        """Each new step with its old one. A sink's own state comes from the old sink or from nowhere."""
        yield from ((self.steps.get(step.node), step) for step in self.after.steps)
        for sink in self.after.sinks:
            if sink.materializer:
                old = self.sinks.get(sink.node)
                yield old.materializer if old else None, sink.materializer

    def fed_the_sinks_of(self, source: Source) -> list[Source]:
        places = self.new.destinations[source.node]
        return [
            old
            for node, old in self.old.sources.items()
            if not places.isdisjoint(self.old.destinations[node])
        ]

    def fed_the_state_of(self, source: Source) -> list[Source]:
        """The old sources behind the steps that this source now feeds."""
        steps = (old for node, old in self.steps.items() if source.node in self.new.sources_before[node])
        feeders = {feeder for step in steps for feeder in self.old.sources_before[step.node]}
        return [old for node, old in self.old.sources.items() if node in feeders]

    def relieved_by(self, source: Source) -> list[Source]:
        """The old sources that fed one of this source's sinks, and no longer do."""

        def given_up(old: Source) -> frozenset[Location]:
            successor = self._successors.get(old.node)
            still_fed = frozenset() if successor is None else self.new.destinations[successor]
            return self.old.destinations[old.node] - still_fed

        places = self.new.destinations[source.node]
        return [old for old in self.fed_the_sinks_of(source) if not places.isdisjoint(given_up(old))]

    def left_behind_by(self, source: Source) -> list[Source]:
        """The old sources, on another Kafka cluster, whose place this new source takes."""
        here = source.location
        same_topics = [old for old in self.unresumed if old.location.names == here.names]
        candidates = [*same_topics, *self.relieved_by(source)] if here.is_kafka else []
        return [old for old in candidates if old.location.is_kafka and old.location.system != here.system]

    def _underwent(self, kind: str, location: Location) -> bool:
        return any(change.kind == kind and location.may_hold(change.topic) for change in self.topic_changes)

    def _was_given_up(self, topic: str) -> bool:
        was_used, is_used = (
            any(location.may_hold(topic) for location in graph.locations.values())
            for graph in (self.old, self.new)
        )
        return was_used and not is_used
