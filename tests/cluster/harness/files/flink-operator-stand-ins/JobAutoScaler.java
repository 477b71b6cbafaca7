package org.apache.flink.autoscaler;

/** The interface as the operator calls it. Here it never scales a job. */
public interface JobAutoScaler<KEY, CONTEXT extends JobAutoScalerContext<KEY>> {
    default void scale(CONTEXT context) throws Exception {}

    default void cleanup(CONTEXT context) {}
}
