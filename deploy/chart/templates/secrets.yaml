{{- if not .Values.shared.existingSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "kubehand.sharedSecret" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "kubehand.metadata" (list $ "shared") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep  # as Redis's volume is: its audit log can be verified only with this key
data:
  KUBEHAND_SECRET_KEY: {{ $kept.KUBEHAND_SECRET_KEY | default (randAlphaNum 48 | b64enc) }}
  {{- if .Values.redis.enabled }}
  REDIS_PASSWORD: {{ $kept.REDIS_PASSWORD | default (randAlphaNum 32 | b64enc) }}
  {{- else }}
  KUBEHAND_REDIS_URL: {{ required "With redis.enabled=false, set redis.url or shared.existingSecret." .Values.redis.url | b64enc }}
  {{- end }}
{{- end }}
{{- if and .Values.redis.enabled .Values.redis.url }}{{ fail "To use redis.url, also set redis.enabled=false." }}{{ end }}
{{- range $role := list "edge" "worker" }}
{{- with (get $.Values $role).secrets }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "kubehand.metadata" (list $ $role) | nindent 2 }}
data:
  {{- range $name, $value := . }}
  {{ $name }}: {{ toString $value | b64enc | quote }}
  {{- end }}
{{- end }}
{{- end }}
