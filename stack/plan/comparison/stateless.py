"""Nodes that keep nothing, but decide what later ones are fed."""

from collections.abc import Sequence
from dataclasses import replace

from stack.plan.comparison.context import IDLE_TIMEOUT
from stack.plan.comparison.model import Fact, Stream, Value, facts_key, identity
from stack.plan.comparison.node import Node


def unchanged(node: Node) -> Stream:
    return node.input


def mini_batch_assigner(node: Node) -> Stream:
    """It marks the end of each batch with a watermark, and holds back those in between."""
    fact = Fact("detail", identity(node.take("miniBatchInterval")), "mini-batching")
    return replace(node.input, watermarks=node.input.watermarks | {fact})


def calc(node: Node) -> Stream:
    scope = node.scope()
    filters = scope.filters(node.take("condition"))
    return replace(node.input.given(filters), columns=tuple(map(scope.value, node.take("projection"))))


def watermark_assigner(node: Node) -> Stream:
    rows = node.input
    watermark = node.scope().value(node.take("watermarkExpr"))
    time = rows.columns[node.take("rowtimeFieldIndex")]
    fact = Fact(
        "detail",
        identity(watermark.exact, time.exact, facts_key(rows.facts)),
        f"the watermark of {rows.name}",
    )
    return replace(rows, watermarks=frozenset([fact, node.context.fact(IDLE_TIMEOUT)]))


def multiplied(rows: Stream, how: object, text: str) -> Fact:
    """A step that makes several rows of one. Done twice, it gives two different facts."""
    earlier = facts_key(fact for fact in rows.facts if fact.kind == "structure")
    return Fact("structure", identity(how, earlier), text)


def correlate(node: Node) -> Stream:
    rows = node.input
    call = node.scope().value(node.take("functionCall"))
    # The condition is over the function's own row, whose columns the call decides.
    how = [call.exact, node.take("joinType"), node.take("condition")]
    fact = multiplied(rows, how, f"`{call.text}`")
    width = len(node.output) - len(rows.columns)
    made = [Value.of(["result", index], [call], call.text).made_by(fact) for index in range(width)]
    return replace(rows.given([fact, *call.facts]), columns=(*rows.columns, *made))


def expand(node: Node) -> Stream:
    scope = node.scope()
    copies = [[scope.value(column) for column in copy] for copy in node.take("projects")]
    fact = multiplied(node.input, len(copies), "the grouping sets")
    columns = []
    for choices in zip(*copies, strict=True):
        text = next((choice.text for choice in choices if choice.origins), "the grouping set")
        columns.append(choices[0] if _agree(choices) else Value.of("copies", choices, text).made_by(fact))
    return replace(node.input.given([fact]), columns=tuple(columns))


def union(node: Node) -> Stream:
    branches = sorted(node.inputs, key=lambda branch: facts_key(branch.facts))
    fact = Fact("structure", identity([facts_key(branch.facts) for branch in branches]), "the UNION")
    columns = [_either(fact, choices) for choices in zip(*(b.columns for b in branches), strict=True)]
    # The branches' own facts are implied by the first. They are here to name what changed.
    facts = {fact, *(_of_one_branch(own) for branch in branches for own in branch.facts)}
    return node.merged(columns, facts, is_updating=any(branch.is_updating for branch in branches))


def _of_one_branch(fact: Fact) -> Fact:
    """Not to be taken for the same filter on the whole union."""
    return replace(fact, key=identity("branch", fact.key)) if fact.kind == "filter" else fact


def _either(fact: Fact, choices: Sequence[Value]) -> Value:
    if _agree(choices):
        return choices[0]
    text = " or ".join(sorted({choice.text for choice in choices}))
    formulas = sorted({choice.formula for choice in choices})
    formula = formulas[0] if len(formulas) == 1 else identity(formulas)
    return replace(Value.of("branches", choices, text).made_by(fact), formula=formula)


def _agree(choices: Sequence[Value]) -> bool:
    return len({choice.exact for choice in choices}) == 1
