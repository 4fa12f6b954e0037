{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- range $role := list "edge" "worker" }}
{{- $ports := ternary (include "kubehand.ports" $ | fromYaml) dict (eq $role "edge") }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "kubehand.metadata" (list $ $role) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "kubehand.selector" (list $ $role) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- range $ports }}
    - from: {{ toJson $policy.edgeFrom }}
      ports: [{port: {{ . }}}]
    {{- end }}
    {{- with $policy.metricsFrom }}
    - from: {{ toJson . }}
      ports: [{port: health}]
    {{- end }}
  egress:
    # By port alone: a policy cannot name Slack, a model's provider or the API server.
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53}
        {{- range concat (get $policy (printf "%sPorts" $role)) (ternary list $policy.externalRedisPorts $.Values.redis.enabled) }}
        - {port: {{ . }}}
        {{- end }}
    {{- if $.Values.redis.enabled }}
    - to:
        - podSelector:
            matchLabels:
              {{- include "kubehand.selector" (list $ "redis") | nindent 14 }}
      ports: [{port: 6379}]
    {{- end }}
{{- end }}
{{- if .Values.redis.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "kubehand.metadata" (list $ "redis") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "kubehand.selector" (list $ "redis") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        {{- range $role := list "edge" "worker" }}
        - podSelector:
            matchLabels:
              {{- include "kubehand.selector" (list $ $role) | nindent 14 }}
        {{- end }}
      ports: [{port: 6379}]
{{- end }}
{{- end }}
