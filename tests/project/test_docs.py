"""The reference of settings is made from the code. Set WEIR_WRITE_DOCS=1 to make it anew."""

import json
import os
import typing

from pydantic import BaseModel

from stack.config import Settings
from tests.commands import CHECKOUT

HEAD = """\
# Settings

Settings are the `weir:` keys of `Pulumi.<stack>.yaml`. An unknown key is refused. Below, a dot stands for
nesting: `kafka.brokers` is set with `pulumi config set --path weir:kafka.brokers 3`. The cluster is the
kubeconfig's current one, unless `kubernetes:context` or `kubernetes:kubeconfig` is set.

| Setting | Default | Meaning |
|---|---|---|
"""


def rows(model, prefix=""):
    for field in model.model_fields.values():
        name, default = prefix + field.alias, field.get_default(call_default_factory=True)
        if isinstance(default, BaseModel):
            yield from rows(type(default), f"{name}.")
            continue
        shown = "" if default in (None, [], {}) else f"`{json.dumps(default).strip(chr(34))}`"
        yield f"| `{name}` | {shown} | {field.description} |\n"
        for inner in typing.get_args(field.annotation):
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                yield from rows(inner, f"{name}.NAME.")


def test_the_reference_of_settings_is_current():
    page, expected = CHECKOUT / "docs" / "settings.md", HEAD + "".join(rows(Settings))
    if os.environ.get("WEIR_WRITE_DOCS"):
        page.write_text(expected)

    assert page.read_text() == expected
