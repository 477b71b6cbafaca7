# Flink, the connectors and the class that starts a plan. It holds no SQL, so an edit builds nothing.
# Weir stages the jars beside this file from its cache, where the planner reads the same ones.
ARG BASE_IMAGE
FROM ${BASE_IMAGE}

COPY --chown=9999:9999 connectors/ /opt/flink/lib/
COPY --chown=9999:9999 weir-runner.jar /opt/weir/
USER 9999
