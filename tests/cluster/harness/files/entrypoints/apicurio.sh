#!/bin/bash
exec java -XX:MaxRAMPercentage=80 -Dquarkus.http.host=0.0.0.0 $JAVA_OPTS $JAVA_OPTS_APPEND \
  -jar /deployments/quarkus-run.jar
