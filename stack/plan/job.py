"""A compiled job, with the way back to the lines that it came from."""

from dataclasses import dataclass

from stack.errors import Place
from stack.plan.model import Program, Table
from stack.script.job import JobScript


@dataclass(frozen=True)
class Job:
    script: JobScript
    program: Program

    @property
    def name(self) -> str:
        return self.script.name

    @property
    def path(self) -> str:
        return self.script.source.path

    def weir_setting(self, key: str) -> str:
        setting = self.script.weir_settings.get(key)
        return (setting.value or "").strip().lower() if setting else ""

    def place_of(self, table: Table, option: str = "topic") -> Place:
        return self.script.place_of(table.name, option)
