package weir;

import java.io.File;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Collections;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;

/** Writes Flink's configuration keys as JSON: {@code ListOptions FILE JAR...}. Flink accepts any key. */
public final class ListOptions {
    public static void main(String[] args) throws Exception {
        ObjectMapper json = new ObjectMapper();
        ObjectNode options = json.createObjectNode();
        for (int i = 1; i < args.length; i++) {
            try (ZipFile jar = new ZipFile(args[i])) {
                for (ZipEntry entry : Collections.list(jar.entries())) {
                    if (entry.getName().matches("org/apache/flink/(?!shaded)[\\w/]*Options\\.class")) {
                        describe(entry.getName().replace(".class", "").replace('/', '.'), options);
                    }
                }
            }
        }
        json.writeValue(new File(args[0]), options);
    }

    private static void describe(String className, ObjectNode options) throws Exception {
        Method valueClass = ConfigOption.class.getDeclaredMethod("getClazz");
        valueClass.setAccessible(true);
        for (Field field : Class.forName(className, false, ListOptions.class.getClassLoader()).getFields()) {
            if (Modifier.isStatic(field.getModifiers()) && field.getType() == ConfigOption.class) {
                field.setAccessible(true);
                ConfigOption<?> option = (ConfigOption<?>) field.get(null);
                Class<?> type = (Class<?>) valueClass.invoke(option);
                ObjectNode described = options.putObject(option.key()).put("type", type.getSimpleName());
                option.fallbackKeys().forEach(old -> described.withArray("formerly").add(old.getKey()));
                if (type.isEnum()) {
                    for (Object choice : type.getEnumConstants()) {
                        described.withArray("choices").add(choice.toString());
                    }
                }
            }
        }
    }
}
