"""Which stored state each file continues, also when it has been renamed or moved."""

from collections.abc import Collection, Iterator, Sequence
from itertools import count

from stack.digest import digest
from stack.errors import Fault, Place, WeirError, did_you_mean
from stack.plan.flow import outside_tables, topics_of
from stack.plan.job import Job
from stack.plan.model import Program
from stack.plan.state import has_keyed_state
from stack.rollout.inventory import SESSION_PREFIX, Record
from stack.script.settings import FROM_CHECKPOINT, PROMOTED_FROM, RENAMED_FROM


def match_records(
    jobs: Sequence[Job], records: Sequence[Record], running: Collection[str]
) -> dict[str, Record]:
    """A record for every job: its own, that of its former name, or an empty one."""
    names = {job.name for job in jobs}
    matched = {record.job: record for record in sorted(records, key=_has_state) if record.job in names}
    sessions = {record.job: record for record in records if record.job.startswith(SESSION_PREFIX)}
    orphans = {r.job: r for r in records if r.job not in names and r.job not in sessions and r.holder}
    taken = {record.lineage for record in records}
    newcomers = [job for job in jobs if not (job.name in matched and matched[job.name].holder)]
    claimed = {job.weir_setting(RENAMED_FROM) for job in newcomers}
    heirs: dict[str, Job] = {}
    faults = [
        Fault(
            f"the job {job.name} has state of its own, so it cannot take over from the session job",
            "give the file a new name; or remove this line, and stop the session job",
            job.script.weir_settings[PROMOTED_FROM].place,
        )
        for job in jobs
        if _promoted_from(job) in sessions and job.name in matched and matched[job.name].holder
    ]
    for job in newcomers:
        if _promoted_from(job) in sessions:
            candidates = [_promoted_from(job)]
        elif former := job.weir_setting(RENAMED_FROM):
            if former in names and former != job.name and former in running:
                cause = f"'{former}' is still a job, so its state cannot move here"
                faults.append(
                    Fault(cause, f"deploy the rename first, then add the new '{former}'", _place(job))
                )
            elif former not in (*orphans, "none") and (hint := did_you_mean(former, orphans, "")):
                faults.append(Fault(f"the stack has no state of a job '{former}'", hint, _place(job)))
            candidates = [former] if former in orphans else []
        else:
            unclaimed = [record for name, record in orphans.items() if name not in claimed]
            candidates = [record.job for record in unclaimed if _is_same_job(record, job.program)]
            maybe = [r.job for r in unclaimed if r.job in running and _could_be_same_job(r, job.program)]
            if len(candidates) > 1 or (maybe and not candidates):
                faults.append(_which(job, candidates or maybe))
                continue
        if not candidates:
            lineage = next(name for name in _lineage_names(job.name) if name not in taken)
            taken.add(matched.setdefault(job.name, Record(lineage, job.name)).lineage)
        elif (other := heirs.setdefault(candidates[0], job)) is not job:
            faults += [_which(other, candidates), _which(job, candidates)]
        else:
            matched[job.name] = (orphans | sessions)[candidates[0]]
    if faults:
        raise WeirError(*faults)
    return matched


def _promoted_from(job: Job) -> str:
    return SESSION_PREFIX + job.weir_setting(PROMOTED_FROM).removesuffix(FROM_CHECKPOINT)


def _has_state(record: Record) -> bool:
    return record.holder is not None


def _is_same_job(record: Record, program: Program) -> bool:
    assert record.holder
    old = record.holder.program
    return old.fingerprint == program.fingerprint or not _outputs(old).isdisjoint(_outputs(program))


def _could_be_same_job(record: Record, program: Program) -> bool:
    """One file goes and another comes, both with state from the same topics, but their sinks differ."""
    assert record.holder
    old = record.holder.program
    same_input = not set(topics_of(old, "source")).isdisjoint(topics_of(program, "source"))
    return same_input and has_keyed_state(old) and has_keyed_state(program)


def _outputs(program: Program) -> set[str]:
    return {
        *topics_of(program, "sink"),
        *(digest(table.options) for table in outside_tables(program, "sink")),
    }


def _lineage_names(job: str) -> Iterator[str]:
    yield job
    yield from (f"{job}_{number}" for number in count(2))


def _which(job: Job, candidates: Sequence[str]) -> Fault:
    lines = [f"SET '{RENAMED_FROM}' = '{name}';" for name in candidates]
    return Fault(
        f"this file may be the former job {' or '.join(repr(name) for name in candidates)}, which has state",
        f"to keep that state, add {' or '.join(lines)} To start anew, add SET '{RENAMED_FROM}' = 'none';",
        _place(job),
    )


def _place(job: Job) -> Place:
    setting = job.script.weir_settings.get(RENAMED_FROM)
    return setting.place if setting else Place(job.path)
