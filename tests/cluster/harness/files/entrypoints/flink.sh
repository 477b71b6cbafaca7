#!/bin/bash
# What Flink's Kubernetes integration and Weir need of the official image's entrypoint.
set -e

for jar in ${ENABLE_BUILT_IN_PLUGINS//;/ }; do
  mkdir -p "$FLINK_HOME/plugins/${jar%.jar}"
  ln -sf "$FLINK_HOME/opt/$jar" "$FLINK_HOME/plugins/${jar%.jar}"
done

case $1 in
  jobmanager | taskmanager | standalone-job) exec "$1.sh" start-foreground "${@:2}" ;;
  *) exec "$@" ;;
esac
