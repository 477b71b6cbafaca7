apiVersion: v2
name: flink-kubernetes-operator
description: The real Flink operator, under the official chart's names, with those of its values that Weir sets
# The harness's copy gets the operator's version here, its CRDs, and its image in values.yaml.
version: 0.0.0
