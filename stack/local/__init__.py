"""The embedded environment: Kafka, Apicurio and Flink as local processes."""
