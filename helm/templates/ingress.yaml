{{- $name := include "cardiorules.name" . }}
{{- with .Values.ingress }}
{{- if .enabled }}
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
