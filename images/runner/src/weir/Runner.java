package weir;

import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.flink.table.api.PlanReference;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/**
 * Starts one job from its launch file: {@code Runner FILE [--wait]}.
 *
 * <p>Flink's own SqlDriver prints every statement and hides the cause of a failure, and so would
 * leak the secrets that are filled in here.
 */
public final class Runner {
    private static final Pattern SECRET = Pattern.compile("\\$\\{secret:(\\w+)}");

    public static void main(String[] args) throws Exception {
        ObjectMapper json = new ObjectMapper();
        JsonNode launch;
        try (InputStream file = new GZIPInputStream(Files.newInputStream(Path.of(args[0])))) {
            launch = json.readTree(file);
        }
        Configuration settings = new Configuration();
        launch.get("settings").properties().forEach(s -> settings.setString(s.getKey(), s.getValue().asText()));
        TableEnvironment tables = TableEnvironment.create(settings);

        TableResult result = null;
        for (JsonNode statement : launch.get("statements")) {
            result = tables.executeSql(statement.asText());
        }
        if (launch.hasNonNull("plan")) {
            JsonNode plan = launch.get("plan");
            plan.findValues("options").forEach(Runner::fillSecrets);
            PlanReference filled = PlanReference.fromJsonString(json.writeValueAsString(plan));
            if (settings.get(StateRecoveryOptions.SAVEPOINT_IGNORE_UNCLAIMED_STATE)) {
                Set<Integer> lost = Set.of(json.treeToValue(launch.get("lost"), Integer[].class));
                StateGuard.check(tables, filled, settings.get(StateRecoveryOptions.SAVEPOINT_PATH), lost);
            }
            result = tables.executePlan(filled);
        }
        if (args.length > 1) {
            result.await();
        }
    }

    private static void fillSecrets(JsonNode options) {
        for (var option : options.properties()) {
            Matcher references = SECRET.matcher(option.getValue().asText());
            if (references.find()) {
                boolean quoted = option.getKey().endsWith("jaas.config");
                String value = references.replaceAll(r -> Matcher.quoteReplacement(secret(r.group(1), quoted)));
                ((ObjectNode) options).put(option.getKey(), value);
            }
        }
    }

    private static String secret(String name, boolean quoted) {
        String value = System.getenv("WEIR_SECRET_" + name);
        if (value == null) {
            throw new IllegalStateException("The secret '" + name + "' has no value: set WEIR_SECRET_" + name);
        }
        return quoted ? value.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n") : value;
    }
}
