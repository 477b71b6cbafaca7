"""What differs between two steps or two streams, in the user's terms."""

from collections.abc import Iterable, Sequence

from stack.plan.comparison.model import Fact, Step, Value
from stack.plan.comparison.wording import listed, quoted, type_name

# A change to the first brings one to the second, which is then not worth naming.
_IMPLIED = {
    "DEFINE clause": "keys",
    "aggregates": "handling of updates",
    "join keys": "keys",
    "window": "keys",
}


def misfit(old: Step, new: Step) -> str:
    """Why the new step cannot go on from the old one's state. Empty where it can."""
    if old.family != new.family:
        return "it is another kind of step"
    if old.operator != new.operator:
        return "Flink now runs it with another operator"
    aspects = [name for name in new.definition if old.definition.get(name) != new.definition[name]]
    if [key.formula for key in old.keys] != [key.formula for key in new.keys]:
        aspects.append("keys")
    if not aspects and not _read_the_same(old.values, new.values):
        aspects.append("stored columns" if "stored columns" in new.definition else "aggregates")
    if not aspects:
        return ""
    implied = {"definition", *(_IMPLIED.get(aspect) for aspect in aspects)}
    aspects = [aspect for aspect in aspects if aspect not in implied] or aspects
    detail = _stored_columns(old.values, new.values) if "stored columns" in aspects else ""
    if aspects == ["keys"] and old.title == new.title:
        detail = _stored_columns(old.keys, new.keys)
    return f"its {listed(aspects)} changed{detail and f' ({detail})'}"


def _read_the_same(old: Sequence[Value], new: Sequence[Value]) -> bool:
    """Whether each place in the state still holds a version of what it held, and not some other column."""
    formulas = {value.formula for value in old if value.origins}
    for before, after in zip(old, new, strict=True):
        unrelated = before.origins and after.origins and before.origins.isdisjoint(after.origins)
        if before.formula != after.formula and (unrelated or after.formula in formulas):
            return False
    return True


def _stored_columns(old: Sequence[Value], new: Sequence[Value]) -> str:
    before, after = ({value.text: value.type for value in values} for values in (old, new))
    parts = [
        f"{verb} {quoted(names)}"
        for verb, names in (
            ("it now needs", [name for name in after if name not in before]),
            ("it no longer needs", [name for name in before if name not in after]),
        )
        if names
    ]
    retyped = [name for name in after if before.get(name, after[name]) != after[name]]
    parts += [f"`{name}` is now {type_name(after[name])}" for name in retyped[:1]]
    return "; ".join(parts) or "they come in another order" * (list(before) != list(after))


def how_built(
    feeds: Iterable[tuple[frozenset[Fact], frozenset[Fact]]], old: Sequence[Value], new: Sequence[Value]
) -> str:
    """Finishes the words "rows built ...", for rows that the new SQL would have built otherwise."""
    gone, added = set[Fact](), set[Fact]()
    for before, after in feeds:
        gone |= before - after
        added |= after - before

    def texts(facts: set[Fact], kind: str) -> list[str]:
        return sorted({fact.text for fact in facts if fact.kind == kind})

    if texts(gone | added, "source"):
        was, now = texts(gone, "source"), texts(added, "source")
        if was == now:
            return f"from an earlier reading of {listed(was)}"
        return f"from {listed(was)}" + f", not {listed(now)}" * bool(now) if was else f"without {listed(now)}"

    clauses = []
    old_filters, new_filters = texts(gone, "filter"), texts(added, "filter")
    if removed := [text for text in old_filters if text not in new_filters]:
        clauses.append(f"with the old filter{'s' * (len(removed) > 1)} {quoted(removed)}")
    if introduced := [text for text in new_filters if text not in old_filters]:
        clauses.append(f"without the new filter{'s' * (len(introduced) > 1)} {quoted(introduced)}")
    changed = [(a.text, b.text) for a, b in zip(old, new, strict=False) if a.exact != b.exact]
    steps = texts(gone, "step") or texts(added, "step")
    if rewritten := [(was, now) for was, now in changed if was != now]:
        was, now = ([pair[side] for pair in rewritten] for side in (0, 1))
        clauses.append(f"from {quoted(was)}, not {quoted(now)}")
    redefined = [text for text in texts(gone, "dependency") if text in texts(added, "dependency")]
    if details := texts(gone | added, "detail") + redefined:
        clauses.append(f"before the change to {listed(details)}")
    if not clauses and steps:
        clauses.append(f"before the change to {listed(steps)}")
    vague = [*texts(gone | added, "structure"), *(f"`{text}`" for text in [*old_filters, *dict(changed)])]
    return ", and ".join(clauses) or f"before the change to {listed(vague) or 'its input'}"
