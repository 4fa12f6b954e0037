{{- $ports := include "kubehand.ports" . | fromYaml }}
{{- if $ports }}
apiVersion: v1
kind: Service
metadata:
  {{- include "kubehand.metadata" (list $ "edge") | nindent 2 }}
spec:
  selector:
    {{- include "kubehand.selector" (list $ "edge") | nindent 4 }}
  ports:
    {{- range $platform, $port := $ports }}
    - {name: {{ $platform }}, port: {{ $port }}}
    {{- end }}
{{- end }}
{{- if .Values.ingress.host }}
{{- if not (or $ports.slack $ports.teams) }}{{ fail "An Ingress needs edge.listen.slack or edge.listen.teams." }}{{ end }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "kubehand.metadata" (list $ "edge") | nindent 2 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  tls:
    - hosts: [{{ .Values.ingress.host | quote }}]
      {{- with .Values.ingress.tlsSecret }}
      secretName: {{ . | quote }}
      {{- end }}
  rules:
    - host: {{ .Values.ingress.host | quote }}
      http:
        paths:
          {{- range $platform, $path := dict "slack" "/slack/events" "teams" "/api/messages" }}
          {{- if hasKey $ports $platform }}
          - path: {{ $path }}
            pathType: Exact
            backend:
              service: {name: {{ include "kubehand.name" $ }}-edge, port: {name: {{ $platform }}}}
          {{- end }}
          {{- end }}
{{- end }}
