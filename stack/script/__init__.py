"""SQL text to statements and jobs, with positions."""
