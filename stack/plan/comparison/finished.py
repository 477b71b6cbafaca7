"""Operators that may have finished while the rest of the job runs on, because all their input is bounded.

Flink records that in a checkpoint. It refuses to restore a finished operator that is chained to a running
one, or that comes after one.
"""

from collections import defaultdict, deque
from collections.abc import Mapping
from typing import NamedTuple

from stack.plan.comparison.edit import Edit

_NO_OPERATOR = ("exchange", "union")


class Settlement(NamedTuple):
    inherited: dict[int, int]
    can_restore: bool


def settle_finished(edit: Edit, inherited: Mapping[int, int]) -> Settlement:
    """Extend `inherited` to the stateless nodes behind bounded sources, so they count as finished too."""
    old, new, ids = edit.old, edit.new, dict(inherited)
    bounded = {node for node, source in old.sources.items() if source.is_bounded}
    finished = {node for node in old.order if old.sources_before[node] <= bounded}
    stateful = {
        *old.sources,
        *(part.node for part in edit.before.steps),
        *(s.node for s in edit.before.sinks),
    }
    spare: defaultdict[object, deque[int]] = defaultdict(deque)
    for node in old.order:
        if node in finished and node not in stateful:
            spare[old.plan.nodes[node]["type"], old.sources_before[node], node in edit.confined[0]].append(
                node
            )

    can_restore, sinks = True, {sink.node: sink for sink in edit.after.sinks}
    for node in new.order:
        if node in new.sources or new.plan.kind(node) in _NO_OPERATOR:
            continue
        sources = frozenset(ids.get(source) for source in new.sources_before[node])
        has_ended = sources <= bounded
        twins = spare[new.plan.nodes[node]["type"], sources, node in edit.confined[1]]
        if has_ended and node not in ids and twins:
            ids[node] = twins.popleft()
        if has_ended == (ids.get(node) in finished):
            continue
        if node in sinks and not has_ended and not sinks[node].materializer:
            del ids[node]  # It has committed all that it wrote, so it can start afresh.
        else:
            can_restore = False
    # A job's only source cannot have finished while the job still runs.
    return Settlement(ids, True) if can_restore else Settlement(dict(inherited), len(old.sources) == 1)
