"""What must hold before a rebuild may empty a job's sinks."""

from collections.abc import Iterator, Sequence

from stack.errors import Fault
from stack.plan.flow import topics_of
from stack.rollout.inventory import Inventory
from stack.rollout.judge import Change
from stack.script.settings import DECISION, RENAMED_FROM

_START_ANEW = (
    f"choose another decision; or start a new job: rename the file and its sink topics, "
    f"and add SET '{RENAMED_FROM}' = 'none';"
)


def rebuild_faults(change: Change, changes: Sequence[Change], inventory: Inventory) -> Iterator[Fault]:
    job, place = change.job, change.job.script.weir_settings[DECISION].place
    if inventory.topics is None:
        cause = (
            "Kafka does not answer, so Weir cannot tell whether the sources still hold what a rebuild needs"
        )
        yield Fault(cause, "run this again when it is back", place)
        return
    for topic in topics_of(job.program, "source", change.record.marks):
        then, now = change.record.marks.get(topic), inventory.topics.get(topic)
        if not (then and now) or topic in change.changed_topics:
            continue
        gone = sum(first - then["first"].get(partition, 0) for partition, first in now["first"].items())
        if gone > 0:
            cause = f"cannot rebuild: topic '{topic}' has lost the first {gone:,} records that the job read"
            yield Fault(cause, _START_ANEW, place)
    written = set(topics_of(job.program, "sink"))
    for topic in sorted(written.intersection(topics_of(job.program, "source"))):
        yield Fault(f"cannot rebuild: it would empty '{topic}', which the job also reads", _START_ANEW, place)
    for other in changes:
        for topic in (
            written.intersection(topics_of(other.job.program, "sink")) if other is not change else ()
        ):
            cause = f"cannot rebuild: it would empty topic '{topic}', which {other.job.name} writes too"
            yield Fault(cause, _START_ANEW, place)
