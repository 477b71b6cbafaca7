"""A project's SQL and settings as they were at a git revision."""

import tarfile
from pathlib import Path

from stack.engine.process import run
from stack.errors import WeirError, refusal
from stack.project.project import Project


def export_revision(revision: str, target: Path) -> Project:
    """Write the files of the project in this folder, or of its sql/ alone, into `target`."""
    project = Project.around(Path.cwd()) or Project(Path.cwd())
    try:
        commit = run(["git", "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"]).strip()
    except WeirError:
        raise refusal(f"'{revision}' is no file, folder or git revision", "check its spelling") from None
    names = run(["git", "ls-tree", "-z", "--name-only", commit], cwd=project.root).split("\0")
    (target / "sql").mkdir(parents=True)
    if wanted := [name for name in names if name == "sql" or Path(name).match("Pulumi*.yaml")]:
        run(["git", "archive", f"--output={target / 'files.tar'}", commit, "--", *wanted], cwd=project.root)
        with tarfile.open(target / "files.tar") as archive:
            archive.extractall(target, filter="data")
    return Project(target)
