{{/* Helpers that are about one component take (list $ "edge"), "worker" or "redis". */}}

{{- define "kubehand.name" -}}
{{- ternary .Release.Name (printf "%s-kubehand" .Release.Name) (contains "kubehand" .Release.Name) | trunc 45 | trimSuffix "-" -}}
{{- end }}

{{- define "kubehand.selector" -}}
app.kubernetes.io/name: kubehand
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "kubehand.metadata" -}}
name: {{ include "kubehand.name" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "kubehand.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
{{- end }}

{{- define "kubehand.sharedSecret" -}}
{{- .Values.shared.existingSecret | default (printf "%s-shared" (include "kubehand.name" .)) -}}
{{- end }}

{{- define "kubehand.fromShared" -}}
- name: {{ last . }}
  valueFrom:
    secretKeyRef: {name: {{ include "kubehand.sharedSecret" (first .) }}, key: {{ last . }}}
{{- end }}

{{/* The ports on which the edge listens, by platform. */}}
{{- define "kubehand.ports" -}}
{{- range $platform, $port := dict "slack" 3000 "teams" 3978 "alertmanager" 9095 }}
{{- if get $.Values.edge.listen $platform }}
{{ $platform }}: {{ $port }}
{{- end }}
{{- end }}
{{- end }}

{{/* What the restricted Pod Security level asks of a pod, which runs as the given user id, and of a container. */}}
{{- define "kubehand.podSecurity" -}}
enableServiceLinks: false  # a Service named kubehand-* would set KUBEHAND_* variables
securityContext:
  runAsNonRoot: true
  runAsUser: {{ . }}
  runAsGroup: {{ . }}
  fsGroup: {{ . }}
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "kubehand.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* The config as the pods read it. A pod has no named contexts, so its own cluster loses its `context`. */}}
{{- define "kubehand.config" -}}
{{- if and .Values.config .Values.configFile }}{{ fail "Set either config or configFile, not both." }}{{ end }}
{{- $config := .Values.config | default (fromYaml .Values.configFile) | deepCopy }}
{{- with $config.Error }}{{ fail (printf "configFile is not a YAML mapping; pass it with --set-file. %s" .) }}{{ end }}
{{- $clusters := dict }}
{{- $local := list }}
{{- range $name, $cluster := $config.clusters | default (dict "in-cluster" dict) }}
  {{- $cluster = $cluster | default dict }}
  {{- if not $cluster.kubeconfig }}
    {{- $cluster = omit $cluster "context" }}
    {{- $local = append $local $name }}
  {{- else if not (and $.Values.worker.kubeconfigSecret (hasPrefix "/etc/kubehand/kubeconfigs/" $cluster.kubeconfig)) }}
    {{- fail (printf "The pods have no %s. Put the kubeconfig of %s in worker.kubeconfigSecret, and name it as /etc/kubehand/kubeconfigs/KEY." $cluster.kubeconfig $name) }}
  {{- end }}
  {{- $_ := set $clusters $name $cluster }}
{{- end }}
{{- if gt (len $local) 1 }}
  {{- fail (printf "Only one of %s can be the cluster that the chart is installed in. Give the others a `kubeconfig`, or remove them." (join ", " $local)) }}
{{- end }}
{{- $_ := set $config "clusters" $clusters }}
{{- if .Values.readOnly }}{{ $_ := set $config "read_only" true }}{{ end }}
{{- toYaml $config }}
{{- end }}

{{/* The `users` and `groups` that the config has Kubehand act as. */}}
{{- define "kubehand.identities" -}}
{{- $config := include "kubehand.config" . | fromYaml }}
{{- $identities := values ($config.people | default dict) }}
{{- $users := list }}
{{- $groups := list }}
{{- range concat ($config.rules | default list) (values ($config.schedules | default dict)) (values ($config.alerts | default dict)) }}
  {{- with .run_as }}{{ $identities = append $identities . }}{{ end }}
{{- end }}
{{- range $group := $config.groups }}
  {{- $user := $group.user | default "slack:{id}" }}
  {{- $identities = append $identities (dict "groups" $group.groups "user" (ternary "" $user (contains "{id}" $user))) }}
  {{- range $.Values.rbac.groupMembers }}{{ $users = append $users (replace "{id}" . $user) }}{{ end }}
{{- end }}
{{- range $identities }}
  {{- $users = append $users .user }}
  {{- $groups = concat $groups (ternary (list .groups) (.groups | default list) (kindIs "string" .groups)) }}
{{- end }}
{{- range concat $users $groups | compact }}
  {{- if hasPrefix "system:" (toString .) }}{{ fail (printf "Kubehand never impersonates a system: identity; remove %s from the config." .) }}{{ end }}
{{- end }}
users: {{ $users | compact | uniq | sortAlpha | toJson }}
groups: {{ $groups | compact | uniq | sortAlpha | toJson }}
{{- end }}
