{{- $given := .Values.defaultConfiguration }}
{{- if $given.create }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: flink-operator-config
  namespace: {{ .Release.Namespace }}
data:
  {{- /* As in the official chart since 1.16: either value is read as config.yaml, where a key
  given twice is an error, and the value of that name wins. */}}
  config.yaml: |
    {{- if $given.append }}
    {{- .Files.Get "conf/config.yaml" | nindent 4 }}
    {{- end }}
    {{- get $given "config.yaml" | default (get $given "flink-conf.yaml") | nindent 4 }}
    {{- with .Values.watchNamespaces }}
    kubernetes.operator.watched.namespaces: {{ join "," . }}
    {{- end }}
    kubernetes.operator.health.probe.enabled: true
    kubernetes.operator.health.probe.port: 8085
  {{- range list "log4j-operator.properties" "log4j-console.properties" }}
  {{ . }}: |
    {{- if $given.append }}
    {{- $.Files.Get "conf/log4j.properties" | nindent 4 }}
    {{- end }}
    {{- get $given . | nindent 4 }}
  {{- end }}
{{- end }}
