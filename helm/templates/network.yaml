{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "cardiorules.metadata" (list . "network") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: cardiorules
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: {{ toJson $policy.from }}
      ports: [{port: http}]
  egress:
    {{- include "cardiorules.egress" . | nindent 4 }}
{{- if and (not $policy.egress) ($policy.fhir).ports }}
---
# Only the pods that answer EHRs fetch charts and signing keys.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "cardiorules.metadata" (list . "fhir") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: cardiorules
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [api, ehr]}
  policyTypes: [Egress]
  egress:
    {{- include "cardiorules.egressRule" $policy.fhir | nindent 4 }}
{{- end }}
{{- end }}

{{- $installedName := printf "%s-network" (include "cardiorules.name" .) }}
{{- if or $policy.enabled (and .Release.IsUpgrade (lookup "networking.k8s.io/v1" "NetworkPolicy" .Release.Namespace $installedName)) }}
---
# The migration runs while the last release's policy still stands. Policies add up, so this one lets it through.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "cardiorules.metadata" (list . "migrate") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  podSelector:
    matchLabels:
      {{- include "cardiorules.selector" (list . "migrate") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress:
    {{- if $policy.enabled }}
    {{- include "cardiorules.egress" . | nindent 4 }}
    {{- else }}
    - {}
    {{- end }}
{{- end }}
