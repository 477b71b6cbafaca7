"""How Flink turns nodes into operators, where that decides whether a node can take an old one's id."""

from stack.plan.comparison.trace import Graph

_CHAINING = "pipeline.operator-chaining"


def confined_nodes(graph: Graph) -> set[int]:
    """Those that run in a task with a maximum parallelism of 1, such as a LIMIT and what is chained to it.

    Flink restores no operator, with state or without, under another maximum than it was saved with.
    """
    plan, confined = graph.plan, set[int]()
    switches = ("enabled", "chain-operators-with-different-max-parallelism")
    chains = all(graph.context.setting(f"{_CHAINING}.{switch}") != "false" for switch in switches)
    for node in graph.order:
        inputs = plan.inputs[node]
        is_chained = chains and len(inputs) == 1 and inputs[0] in confined and not _starts_a_task(graph, node)
        if is_chained or plan.kind(node) == "values" or any(_gathers(graph, other) for other in inputs):
            confined.add(node)
    return confined


def is_buffered(graph: Graph, sink: int) -> bool:
    """An upsert sink that buffers is another operator, which does not find the plain one's state."""
    table = graph.tables[sink]
    return table.connector == "upsert-kafka" and table.options.get("sink.buffer-flush.max-rows", "0") != "0"


def _gathers(graph: Graph, node: int) -> bool:
    inputs = graph.plan.nodes[node]["inputProperties"] if graph.plan.kind(node) == "exchange" else []
    return any(each["requiredDistribution"]["type"] == "SINGLETON" for each in inputs)


def _starts_a_task(graph: Graph, node: int) -> bool:
    options = graph.tables[node].options if node in graph.tables else {}
    materializes = graph.plan.nodes[node].get("requireUpsertMaterialize", False)
    return graph.plan.kind(node) == "exchange" or materializes or options.get("sink.parallelism", "1") != "1"
