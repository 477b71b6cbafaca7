"""From two programs to a verdict."""

from collections.abc import Sequence

from stack.plan.comparison.result import Comparison, Handover, TopicChange
from stack.plan.model import Program


def compare(old: Program, new: Program, topic_changes: Sequence[TopicChange] = ()) -> Comparison:
    if old.fingerprint == new.fingerprint and not topic_changes:
        ids = dict(zip(new.plan.nodes, old.plan.nodes, strict=True))
        return Comparison("unchanged", (), (), {None: Handover(ids)})
    reasons = tuple(change.reason for change in topic_changes) or ("The plan changed.",)
    return Comparison("breaking", reasons, (), {"rebuild": Handover(lost=frozenset(old.plan.nodes))})
