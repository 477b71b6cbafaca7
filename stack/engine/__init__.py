"""Every network and process call: toolchain, planner, Flink and Kubernetes."""
