{{- if not .Values.shared.existingSecret }}
{{- if not (or .Values.redis.enabled .Values.redis.url) }}{{ fail "With redis.enabled=false, set redis.url or shared.existingSecret." }}{{ end }}
{{- /* With a cluster to ask, even an empty list is not an empty answer. */}}
{{- if not (lookup "v1" "Secret" .Release.Namespace "") }}
  {{- fail "Helm cannot read the cluster here, as under `helm template` or Argo CD, so it cannot keep a secret key and a Redis password from one rendering to the next. Put KUBEHAND_SECRET_KEY and REDIS_PASSWORD in a Secret of your own, and set shared.existingSecret; see docs/deploying.md." }}
{{- end }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "kubehand.sharedSecret" .)).data | default dict }}
{{- if and .Release.IsUpgrade (not $kept.KUBEHAND_SECRET_KEY) }}
  {{- fail (printf "The Secret %s has no KUBEHAND_SECRET_KEY, and a new key would not open what is in Redis. Restore it, or set shared.existingSecret." (include "kubehand.sharedSecret" .)) }}
{{- end }}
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
  KUBEHAND_REDIS_URL: {{ .Values.redis.url | b64enc }}
  {{- end }}
{{- end }}
{{- if and .Values.shared.existingSecret .Values.redis.url }}
  {{- fail "With shared.existingSecret, put KUBEHAND_REDIS_URL in that Secret instead of setting redis.url." }}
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
