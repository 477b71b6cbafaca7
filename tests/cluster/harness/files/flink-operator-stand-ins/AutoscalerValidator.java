package org.apache.flink.autoscaler.validation;

import java.util.Optional;
import org.apache.flink.configuration.Configuration;

/** Accepts any autoscaler settings, since none of them takes effect. */
public class AutoscalerValidator {
    public Optional<String> validateAutoscalerOptions(Configuration configuration) {
        return Optional.empty();
    }
}
