"""Stops the destroy of a protected stack before it has deleted anything."""

import pulumi


class Latch(pulumi.ComponentResource):
    """With --skip-preview, Pulumi deletes all that it can until it meets a protected resource.

    This one depends on everything that runs, so it is met first.
    """

    def __init__(self, name: str, opts: pulumi.ResourceOptions) -> None:
        super().__init__("weir:index:Latch", name, None, opts)
        self.register_outputs({})
