{{- if .Values.webhook.create }}
{{- fail "the webhook needs cert-manager, which this cluster lacks: set webhook.create to false" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: flink-kubernetes-operator
  namespace: {{ .Release.Namespace }}
  labels:
    app.kubernetes.io/name: flink-kubernetes-operator
spec:
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: flink-kubernetes-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: flink-kubernetes-operator
    spec:
      serviceAccountName: flink-operator
      securityContext: {{ toJson .Values.podSecurityContext }}
      containers:
        - name: flink-kubernetes-operator
          image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
          imagePullPolicy: IfNotPresent
          command: [/docker-entrypoint.sh, operator]
          env:
            - name: OPERATOR_NAMESPACE
              value: {{ .Release.Namespace | quote }}
            - name: OPERATOR_NAME
              value: flink-kubernetes-operator
            - name: FLINK_CONF_DIR
              value: /opt/flink/conf
            - name: LOG_CONFIG
              value: -Dlog4j.configurationFile=/opt/flink/conf/log4j-operator.properties
            - name: JVM_ARGS
              value: {{ .Values.jvmArgs.operator | quote }}
          securityContext: {{ toJson .Values.operatorSecurityContext }}
          resources: {{ toJson .Values.operatorPod.resources }}
          startupProbe:
            httpGet: {path: /, port: 8085}
            periodSeconds: 1
            failureThreshold: 300
          volumeMounts:
            - {name: configuration, mountPath: /opt/flink/conf}
      volumes:
        - name: configuration
          configMap: {name: flink-operator-config}
