from contextlib import suppress
from pathlib import PurePath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stack.errors import WeirError
from stack.script.folder import job_name, sql_files
from stack.script.job import read_job
from stack.script.lexer import quote_name, quote_string
from stack.script.source import Source
from stack.script.statement import split_statements
from tests.commands import write_files

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)
PIECES = [
    *"';`\"()=,.\n\\ ",
    "--",
    "//",
    "/*",
    "/*+",
    "*/",
    "${",
    "}",
    "var:x",
    "'a'",
    "E'",
    "SET",
    "RESET",
    "WITH",
]
PIECES += ["CREATE", "TABLE", "IF", "AS", "INSERT", "EXECUTE STATEMENT SET BEGIN", "END", "DROP", "TEMPORARY"]
sql_like = st.lists(st.sampled_from(PIECES)).map(" ".join) | st.lists(st.sampled_from(PIECES)).map("".join)


@seeded
@given(sql_like | st.text(), sql_like)
def test_quoted_text_and_comments_never_end_a_statement(text, remark):
    name, comment = quote_name(text.replace("\n", "")), remark.replace("\n", "").replace("*/", "")
    sql = f"INSERT {quote_string(text)} -- {comment}\n{name} /* {comment} */; INSERT b"

    first, second = split_statements(Source("x.sql", sql))

    assert [token.value for token in first.tokens] == ["INSERT", text, text.replace("\n", "")]
    assert second.as_typed == "INSERT b"


@seeded
@given(sql_like)
def test_any_text_is_read_or_refused_with_a_place(text):
    with suppress(WeirError):
        job = read_job("x", Source("x.sql", text), [], {"x": "1"})
        assert all(statement.fragment.place().path == "x.sql" for statement in job.statements)


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("clean_sales.sql", "clean-sales"),
        ("Ventes/Été 2.SQL", "ventes-ete-2"),
        ("01 first.sql", "job-01-first"),
    ],
)
def test_a_job_is_named_after_its_path(path, name):
    assert job_name(PurePath(path)) == name


@seeded
@given(st.text(st.characters(exclude_characters="/\0", exclude_categories=["Cs"]), min_size=1))
def test_every_path_gives_a_name_that_the_operator_takes(stem):
    name = job_name(PurePath(f"x{stem}.sql"))

    assert len(name) <= 45
    assert name.replace("-", "").isalnum()
    assert name.isascii()
    assert name[0].islower()
    assert name[-1] != "-"


def test_names_stay_apart_where_letters_are_left_out():
    paths = "売上.sql", "在庫.sql", "a" * 60 + "1.sql", "a" * 60 + "2.sql"

    assert len({job_name(PurePath(path)) for path in paths}) == len(paths)


def test_backups_and_hidden_files_are_not_jobs(tmp_path):
    names = [
        "a.sql",
        "b/C.SQL",
        "a.sql~",
        ".a.sql.swp",
        ".#a.sql",
        "#a.sql#",
        "a.sql.bak",
        "._a.sql",
        ".git/x.sql",
    ]
    write_files(tmp_path, dict.fromkeys(names, ""))
    (tmp_path / "b" / "loop").symlink_to(tmp_path)

    assert sql_files(tmp_path) == [tmp_path / "a.sql", tmp_path / "b" / "C.SQL"]
