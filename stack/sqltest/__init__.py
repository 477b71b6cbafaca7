"""Users' given/expect tests, run on real Flink against the files that ship."""
