"""CREATE TABLE ... AS, which Flink cannot compile to a plan, as a CREATE TABLE and an INSERT."""

from collections.abc import Mapping
from itertools import pairwise

from stack.script.lexer import quote_name
from stack.script.source import Fragment
from stack.script.statement import Statement


def split_create_as(statement: Statement, columns: Mapping[str, str]) -> tuple[Fragment, Fragment]:
    """`columns` are the query's, each with its type. A list before AS is merged with them as Flink does."""
    subject, query_start = statement.subject, statement.query_start
    assert subject and query_start
    listed, clauses_start = _listed_elements(statement, subject.end)
    schema: dict[str, Fragment] = {
        name: Fragment.of(f"{quote_name(name)} {data_type}") for name, data_type in columns.items()
    }
    added, constraints = [], []
    if listed and all(len(element.tokens) == 1 for element in listed):
        schema = {element.tokens[0].value: schema[element.tokens[0].value] for element in listed}
    else:
        for element in listed:
            if element.verb in ("PRIMARY", "CONSTRAINT", "WATERMARK"):
                constraints.append(element.fragment)
            elif (name := element.tokens[0].value) in schema:
                schema[name] = element.fragment
            else:
                added.append(element.fragment)

    table = ".".join(map(quote_name, subject.name))
    elements = [part for element in (*added, *schema.values(), *constraints) for part in (", ", element)]
    clauses = statement.part(clauses_start, query_start - 1).fragment
    name_as_written = statement.part(subject.end - 2 * len(subject.name) + 1, subject.end).fragment
    unless_there = "IF NOT EXISTS " if subject.conditional else ""
    targets = f"({', '.join(map(quote_name, columns))}) " if listed else ""
    return (
        Fragment.of(f"CREATE TABLE {unless_there}", name_as_written, " (", *elements[1:], ") ", clauses),
        Fragment.of(f"INSERT INTO {table} {targets}", statement.part(query_start).fragment),
    )


def _listed_elements(statement: Statement, at: int) -> tuple[list[Statement], int]:
    """The comma-separated elements in the brackets at `at`, and the index after them."""
    if statement.keyword(at) != "(":
        return [], at
    close = next(index for index, token in statement.outside_brackets() if token.keyword == ")")
    inner = statement.part(at + 1, close)
    commas, type_depth = [], 0
    for index, token in inner.outside_brackets():
        opens_type = token.keyword == "<" and inner.keyword(index - 1) in ("ROW", "MAP", "ARRAY", "MULTISET")
        type_depth += opens_type - (token.keyword == ">" and type_depth > 0)
        if token.keyword == "," and not type_depth:
            commas.append(index)
    bounds = pairwise([-1, *commas, len(inner.tokens)])
    return [inner.part(start + 1, end) for start, end in bounds], close + 1
