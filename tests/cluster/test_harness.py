"""What the other tests assume of the harness, where a fault would look like one of Weir's."""

import textwrap
from collections.abc import Callable

import pytest

from tests.cluster.harness.commands import wait_until
from tests.cluster.harness.project import Project


@pytest.fixture
def project(make_project: Callable[..., Project]) -> Project:
    return make_project({"weir:probe": {"kept": 1, "changed": 1, "removed": 1}})


def set_program(project: Project, body: str) -> None:
    (project.path / "__main__.py").write_text("import pulumi\n" + textwrap.dedent(body))


def test_the_program_sees_its_folder_and_merged_settings(project: Project) -> None:
    set_program(
        project,
        """
        pulumi.export("root", pulumi.get_root_directory())
        pulumi.export("probe", pulumi.Config("weir").get_object("probe"))
        """,
    )
    project.configure({"weir:probe": {"changed": 2, "removed": None}})

    result = project.up()

    assert result.ok, result.output
    assert [step.op for step in result.changes] == ["create"]
    assert project.outputs() == {"root": str(project.path), "probe": {"kept": 1, "changed": 2}}


def test_a_refusal_inside_apply_fails_the_run_with_its_message(project: Project) -> None:
    set_program(
        project,
        """
        def refuse(reason):
            raise pulumi.RunError(f"refused: {reason}")

        pulumi.Output.from_input("too late").apply(refuse)
        """,
    )

    result = project.up()

    assert not result.ok
    assert "refused: too late" in result.output
    assert "Traceback" not in result.output


def test_a_killed_up_leaves_a_lock_that_cancel_removes(project: Project) -> None:
    set_program(project, "import time; print('begun'); time.sleep(300)")
    operation = project.start_up()
    wait_until(lambda: "begun" in operation.output, "the program to begin", timeout=60)

    assert not operation.kill().ok

    assert "locked" in project.destroy().output
    assert project.cancel().ok
    assert project.destroy().ok
