"""Working on a running stack, or on the embedded environment: the shell, promotion and looking at topics."""
