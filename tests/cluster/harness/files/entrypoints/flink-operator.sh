#!/bin/bash
if [ "$1" != operator ]; then
  echo "this image holds only the operator, not '$1': set webhook.create to false" >&2
  exit 1
fi
# The first class of a name wins, so the stand-ins come first and the operator's own jar next.
cd /opt/operator
exec java -cp 'stand-ins:operator.jar:lib/*' $LOG_CONFIG $JVM_ARGS \
  org.apache.flink.kubernetes.operator.FlinkOperator
