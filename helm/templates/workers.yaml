{{- $own := .Values.worker }}
{{- $replicas := ternary 0 $own.replicas (or $own.keda.enabled (gt (int $own.maxReplicas) (int $own.replicas))) }}
{{- $settings := dict "CARDIORULES_CONCURRENCY" (int $own.concurrency) "CARDIORULES_THREADS" (int $own.threads) "POLARS_MAX_THREADS" (int $own.threads) "CARDIORULES_JOB_MEMORY_MB" (int $own.jobMemoryMb) "CARDIORULES_HEARTBEAT_FILE" "/tmp/heartbeat" }}
{{ include "cardiorules.deployment" (dict "root" . "component" "worker" "replicas" $replicas "args" (list "worker") "resources" $own.resources "settings" $settings) }}
          {{- $beating := "exec: {command: [sh, -c, 'test -n \"$(find /tmp/heartbeat -mmin -2)\"']}" }}
          startupProbe:
            {{ $beating }}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            {{ $beating }}
            periodSeconds: 30
---
{{ include "cardiorules.deployment" (dict "root" . "component" "sweeper" "replicas" 1 "args" (list "sweeper") "resources" .Values.sweeper.resources) }}
