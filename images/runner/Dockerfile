# Flink, the connectors and the class that starts a plan. It holds no SQL, so an edit builds nothing.
# Weir stages the jars beside this file from its cache, where the planner reads the same ones.
ARG BASE_IMAGE
FROM ${BASE_IMAGE}

COPY --chown=9999:9999 lib/ /opt/flink/lib/
COPY weir-runner.jar classes.txt /opt/weir/

# The planner is in lib/ itself, so that the class-data archive can hold it. The archive is used only
# with the class path that it was made for, which is the one that Flink's scripts build.
USER 0
RUN cd /opt/flink/lib \
    && rm flink-table-planner-loader-*.jar \
    && jars=$(find "$PWD" -name '*.jar' ! -name 'flink-dist*' | sort | tr '\n' :) \
    && java -Xshare:dump -Xlog:cds=error -XX:SharedClassListFile=/opt/weir/classes.txt \
        -XX:SharedArchiveFile=/opt/weir/flink.jsa -classpath "$jars$(ls "$PWD"/flink-dist*.jar)"
USER 9999
