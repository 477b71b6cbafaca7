{{- range .Values.watchNamespaces | default (list .Release.Namespace) }}
{{- if $.Values.jobServiceAccount.create }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: flink
  namespace: {{ . }}
  annotations: {helm.sh/resource-policy: keep}
{{- end }}
{{- if $.Values.rbac.jobRole.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: flink
  namespace: {{ . }}
  annotations: {helm.sh/resource-policy: keep}
rules:
  - apiGroups: ["", apps]
    resources: [configmaps, pods, deployments, deployments/finalizers]
    verbs: [get, list, watch, create, update, patch, delete]
{{- end }}
{{- if $.Values.rbac.jobRoleBinding.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: flink-role-binding
  namespace: {{ . }}
  annotations: {helm.sh/resource-policy: keep}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: flink}
subjects:
  - {kind: ServiceAccount, name: flink, namespace: {{ . }}}
{{- end }}
{{- end }}
