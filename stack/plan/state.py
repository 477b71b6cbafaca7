"""What a plan keeps in state."""

from dataclasses import dataclass

from stack.plan.model import Plan, Program


@dataclass(frozen=True)
class Growth:
    description: str
    hint: str
    table: str


def has_keyed_state(program: Program) -> bool:
    return True


def unbounded_state(program: Program) -> list[Growth]:
    return []


def is_updating(plan: Plan, sink_node_id: int) -> bool:
    return plan.nodes[sink_node_id].get("inputChangelogMode", ["INSERT"]) != ["INSERT"]
