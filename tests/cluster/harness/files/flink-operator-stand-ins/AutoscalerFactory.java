package org.apache.flink.kubernetes.operator.autoscaler;

import io.fabric8.kubernetes.client.KubernetesClient;
import org.apache.flink.autoscaler.JobAutoScaler;
import org.apache.flink.core.plugin.PluginManager;
import org.apache.flink.kubernetes.operator.resources.ClusterResourceManager;
import org.apache.flink.kubernetes.operator.utils.EventRecorder;

/** Gives the operator an autoscaler that does nothing. */
public class AutoscalerFactory {
    @SuppressWarnings("rawtypes")
    public static JobAutoScaler create(
            KubernetesClient client,
            EventRecorder events,
            ClusterResourceManager resources,
            PluginManager plugins) {
        return new JobAutoScaler() {};
    }
}
