{{- define "cardiorules.name" -}}
{{- ternary .Release.Name (printf "%s-cardiorules" .Release.Name) (contains "cardiorules" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end -}}

{{/* These take a list: the root, then the component's name. */}}
{{- define "cardiorules.selector" -}}
app.kubernetes.io/name: cardiorules
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "cardiorules.metadata" -}}
name: {{ include "cardiorules.name" (first .) }}-{{ last . }}
labels:
  {{- include "cardiorules.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end -}}

{{/* A pod, up to the end of its one container, so that the caller can add probes. */}}
{{- define "cardiorules.pod" -}}
{{- $values := .root.Values -}}
{{- /* The first to name a variable wins: the chart's own, the component's, everyone's, and then what was worked out. */ -}}
{{- $settings := merge (dict) (.settings | default dict) (.own.settings | default dict) $values.settings (.defaults | default dict) -}}
metadata:
  labels:
    {{- include "cardiorules.selector" (list .root .component) | nindent 4 }}
spec:
  restartPolicy: {{ .restartPolicy | default "Always" }}
  automountServiceAccountToken: false
  enableServiceLinks: false
  {{- /* The API pauses for 5 s, and then gives its requests 20 s. */}}
  terminationGracePeriodSeconds: 40
  {{- with $values.serviceAccountName }}
  serviceAccountName: {{ . | quote }}
  {{- end }}
  {{- with $values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ . | quote }}
    {{- end }}
  {{- end }}
  nodeSelector: {{ toJson $values.nodeSelector }}
  tolerations: {{ toJson $values.tolerations }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "cardiorules.selector" (list .root .component) | nindent 10 }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    {{- /* Otherwise every start would walk the shared volume, and open each file to the group. */}}
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  volumes:
    - {{ toJson (merge (dict "name" "tmp") ($values.tmpVolume | default (dict "emptyDir" dict))) }}
    {{- with $values.existingClaim }}
    - {name: objects, persistentVolumeClaim: {claimName: {{ . | quote }}}}
    {{- end }}
    {{- with $values.existingConfigMap }}
    - {name: config, configMap: {name: {{ . | quote }}}}
    {{- end }}
    {{- with $values.existingFilesSecret }}
    {{- /* 288 is 0440: libpq refuses a key that everyone can read. */}}
    - {name: secret-files, secret: {secretName: {{ . | quote }}, defaultMode: 288}}
    {{- end }}
  containers:
    - name: {{ .component }}
      image: {{ printf "%s:%s" $values.image.repository ($values.image.tag | default .root.Chart.AppVersion) | quote }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      args: {{ toJson .args }}
      envFrom:
        - secretRef: {name: {{ $values.existingSecret | quote }}}
      env:
        {{- /* Named one by one, so that a pod does not start on a throwaway SQLite file when one is missing. */}}
        {{- range list "CARDIORULES_DATABASE_URL" "CARDIORULES_BROKER_URL" "CARDIORULES_STORAGE_URL" }}
        - name: {{ . }}
          valueFrom:
            secretKeyRef: {name: {{ $values.existingSecret | quote }}, key: {{ . }}}
        {{- end }}
        {{- range $name, $value := $settings }}
        - {name: {{ $name | quote }}, value: {{ $value | toString | quote }}}
        {{- end }}
      resources: {{ toJson .own.resources }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if $values.existingClaim }}
        - {name: objects, mountPath: /objects}
        {{- end }}
        {{- if $values.existingConfigMap }}
        - {name: config, mountPath: /etc/cardiorules, readOnly: true}
        {{- end }}
        {{- if $values.existingFilesSecret }}
        - {name: secret-files, mountPath: /etc/cardiorules-secrets, readOnly: true}
        {{- end }}
{{- end -}}

{{/* The start of a Deployment. Replicas are left to the autoscaler where there is one. */}}
{{- define "cardiorules.deployment" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "cardiorules.metadata" (list .root .component) | nindent 2 }}
spec:
  {{- with .replicas }}
  replicas: {{ . }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "cardiorules.selector" (list .root .component) | nindent 6 }}
  template:
    {{- include "cardiorules.pod" . | nindent 4 }}
{{- end -}}

{{/* The probes of a worker or a sweeper. Its heartbeat stops in a neighbour's outage, which a restart does not mend. */}}
{{- define "cardiorules.heartbeatProbes" -}}
{{- $beatWithin := "exec: {command: [sh, -c, 'test -n \"$(find /tmp/heartbeat -mmin -%d)\"']}" -}}
{{- /* The file outlives a container, so at start it must be fresh, and not merely there. */ -}}
startupProbe:
  {{ printf $beatWithin 1 }}
  periodSeconds: 5
  timeoutSeconds: 5
  failureThreshold: 120
readinessProbe:
  {{ printf $beatWithin 1 }}
  timeoutSeconds: 5
livenessProbe:
  {{ printf $beatWithin 10 }}
  periodSeconds: 30
  timeoutSeconds: 5
{{- end -}}
