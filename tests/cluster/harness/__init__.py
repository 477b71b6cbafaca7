"""A real one-node Kubernetes cluster, with real Pulumi, Flink and Kafka, from package registries alone.

This file imports nothing, because every Pulumi operation of every test starts by importing it.
"""
