{{- $name := include "cardiorules.name" . }}
{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "cardiorules.metadata" (list $ "network") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: cardiorules
      app.kubernetes.io/instance: {{ $.Release.Name | quote }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: {{ toJson .from }}
      ports: [{port: http}]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- range .egress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
{{- with .Values.ingress }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "cardiorules.metadata" (list $ "ingress") | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  tls:
    - {hosts: [{{ .host | quote }}], secretName: {{ .tlsSecret | quote }}}
  rules:
    - host: {{ .host | quote }}
      http:
        paths:
          {{- range ternary (list "/cds-services" "/fhir" "/v1/risk-scores" "/") (list "/") $.Values.ehr.enabled }}
          - path: {{ . }}
            pathType: Prefix
            backend:
              service:
                name: {{ $name }}-{{ ternary "api" "ehr" (eq . "/") }}
                port: {name: http}
          {{- end }}
{{- end }}
{{- end }}
