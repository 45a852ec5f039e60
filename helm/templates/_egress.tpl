{{/* The rule for one neighbour, from its `ports` and `to`. Without ports there is none, since it would open them all. */}}
{{- define "cardiorules.egressRule" -}}
{{- if .ports -}}
- ports:
    {{- range .ports }}
    - {port: {{ int . }}}
    {{- end }}
  {{- with .to }}
  to: {{ toJson . }}
  {{- end }}
{{- end -}}
{{- end -}}

{{/* The port of an http:// or https:// address. */}}
{{- define "cardiorules.portOf" -}}
{{- $url := urlParse (trim .) -}}
{{- regexFind ":[0-9]+$" $url.host | trimPrefix ":" | default (ternary 80 443 (eq $url.scheme "http")) -}}
{{- end -}}

{{/* Where every pod may connect. */}}
{{- define "cardiorules.egress" -}}
{{- $policy := .Values.networkPolicy -}}
{{- $settings := .Values.settings -}}
- ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- if $policy.egress }}
{{ toYaml $policy.egress }}
{{- else }}
  {{- $database := deepCopy ($policy.database | default dict) }}
  {{- range compact (splitList "," ($settings.PGPORT | default "")) }}
    {{- $_ := set $database "ports" (append ($database.ports | default list) (trim .)) }}
  {{- end }}
  {{- $storage := deepCopy ($policy.storage | default dict) }}
  {{- range compact (list $settings.AWS_ENDPOINT_URL_S3 $settings.AWS_ENDPOINT_URL $settings.AWS_ENDPOINT $settings.AWS_ENDPOINT_URL_STS) }}
    {{- $_ := set $storage "ports" (append ($storage.ports | default list) (include "cardiorules.portOf" .)) }}
  {{- end }}
{{ include "cardiorules.egressRule" $database }}
{{ include "cardiorules.egressRule" $policy.broker }}
{{ include "cardiorules.egressRule" $storage }}
  {{- if .Values.serviceAccountName }}
{{ include "cardiorules.egressRule" $policy.podIdentity }}
  {{- end }}
{{- end }}
{{- with $policy.extraEgress }}
{{ toYaml . }}
{{- end }}
{{- end -}}
