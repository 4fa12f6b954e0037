apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kubehand.metadata" (list $ "config") | nindent 2 }}
data:
  kubehand.yaml: |
    {{- include "kubehand.config" . | nindent 4 }}
