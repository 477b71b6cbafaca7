"""Which stored state each file continues, also when it has been renamed or moved."""

from collections.abc import Collection, Iterator, Sequence
from itertools import count

from stack.digest import digest
from stack.errors import Fault, Place, WeirError, did_you_mean, refusal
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
    orphans = {
        r.job: r for r in records if r.job not in names and (r.holder or r.job.startswith(SESSION_PREFIX))
    }
    settled = {name for name, record in matched.items() if record.holder}
    claimed = {job.weir_setting(RENAMED_FROM) for job in jobs if job.name not in settled}
    unclaimed = [
        r for name, r in orphans.items() if name not in claimed and not name.startswith(SESSION_PREFIX)
    ]
    taken = {record.lineage for record in records}
    heirs: dict[str, Job] = {}
    faults: list[Fault] = []
    for job in jobs:
        try:
            if job.name in settled:
                _refuse_a_second_state(job, orphans)
                continue
            if _promoted_from(job) in orphans:
                former: str | None = _promoted_from(job)
            elif job.weir_setting(RENAMED_FROM):
                former = _named_former(job, orphans, still_jobs=names.intersection(running))
            else:
                former = _recognised_former(job, unclaimed, running)
        except WeirError as error:
            faults += error.faults
            continue
        if not former:
            lineage = next(name for name in _lineage_names(job.name) if name not in taken)
            taken.add(matched.setdefault(job.name, Record(lineage, job.name)).lineage)
        elif (other := heirs.setdefault(former, job)) is not job:
            faults += [_which(other, [former]), _which(job, [former])]
        else:
            matched[job.name] = orphans[former]
    if faults:
        raise WeirError(*faults)
    return matched


def _refuse_a_second_state(job: Job, orphans: Collection[str]) -> None:
    if _promoted_from(job) in orphans:
        raise refusal(
            f"the job {job.name} has state of its own, so it cannot take over from the session job",
            "give the file a new name; or remove this line, and stop the session job",
            job.script.weir_settings[PROMOTED_FROM].place,
        )


def _named_former(job: Job, orphans: Collection[str], still_jobs: Collection[str]) -> str | None:
    """A stack that never ran the former job has nothing to take over, which is no fault."""
    former = job.weir_setting(RENAMED_FROM)
    if former in orphans:
        return former
    if former in still_jobs and former != job.name:
        cause = f"'{former}' is still a job, so its state cannot move here"
        raise refusal(cause, f"deploy the rename first, then add the new '{former}'", _place(job))
    if former != "none" and (hint := did_you_mean(former, orphans, "")):
        raise refusal(f"the stack has no state of a job '{former}'", hint, _place(job))
    return None


def _recognised_former(job: Job, orphans: Sequence[Record], running: Collection[str]) -> str | None:
    certain = [record.job for record in orphans if _is_same_job(record, job.program)]
    possible = [r.job for r in orphans if r.job in running and _could_be_same_job(r, job.program)]
    if len(certain) > 1 or (possible and not certain):
        raise WeirError(_which(job, certain or possible))
    return certain[0] if certain else None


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
