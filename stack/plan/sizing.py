"""How much memory and CPU a job gets, from its plan. Flink's own defaults assume gigabytes."""

from dataclasses import dataclass

from stack.plan.model import Program
from stack.plan.state import has_keyed_state

# Each node is generated code, which the JobManager compiles and the TaskManager loads.
_MANY_NODES = 60
# The request is what a job needs at rest. It may burst to this, when it starts or catches up.
_CPU_LIMIT = 4


@dataclass(frozen=True)
class Size:
    job_manager_memory: str
    task_manager_memory: str
    configuration: dict[str, str]
    job_manager_cpu: float = 0.05
    task_manager_cpu: float = 0.2


def size_of(program: Program) -> Size:
    # A batch job's shuffle alone takes more direct memory than a small TaskManager has.
    large = program.is_batch or bool(program.script) or len(program.plan.nodes) > _MANY_NODES
    size = _size(large=large, needs_managed_memory=large or has_keyed_state(program))
    return Size(
        program.settings.get("jobmanager.memory.process.size", size.job_manager_memory).replace(" ", ""),
        program.settings.get("taskmanager.memory.process.size", size.task_manager_memory).replace(" ", ""),
        size.configuration,
    )


def session_size() -> Size:
    return _size(large=True, needs_managed_memory=True)


def _size(*, large: bool, needs_managed_memory: bool) -> Size:
    configuration = {
        "kubernetes.jobmanager.cpu.limit-factor": str(_CPU_LIMIT / Size.job_manager_cpu),
        "kubernetes.taskmanager.cpu.limit-factor": str(_CPU_LIMIT / Size.task_manager_cpu),
    }
    if large:
        return Size("1024m", "2048m", configuration)
    configuration |= {
        "jobmanager.memory.jvm-metaspace.size": "160m",
        "jobmanager.memory.jvm-overhead.min": "128m",
        "jobmanager.memory.off-heap.size": "48m",
        "taskmanager.memory.jvm-metaspace.size": "128m",
        "taskmanager.memory.jvm-overhead.min": "128m",
        "taskmanager.memory.framework.heap.size": "64m",
        "taskmanager.memory.framework.off-heap.size": "64m",
        "taskmanager.memory.network.min": "32m",
    }
    if needs_managed_memory:
        # RocksDB's caches and write buffers are managed memory; its own bookkeeping is overhead.
        return Size("576m", "1280m", configuration | {"taskmanager.memory.jvm-overhead.min": "224m"})
    return Size("576m", "640m", configuration | {"taskmanager.memory.managed.fraction": "0"})
