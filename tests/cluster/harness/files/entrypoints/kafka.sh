#!/bin/bash
# Takes the path of the broker's settings, and keeps its data in /data/log.
set -e
export CLASSPATH='/opt/kafka/libs/*'
if [ ! -f /data/log/meta.properties ]; then
  # New storage gets a new id, so that a broker made again is another cluster.
  id=$(head --bytes=16 /dev/urandom | base64 | tr '+/' 'AB' | tr --delete '=')
  java kafka.tools.StorageTool format --cluster-id "$id" --config "$1"
fi
exec java kafka.Kafka "$1"
