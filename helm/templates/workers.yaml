{{- $own := .Values.worker }}
{{- $replicas := ternary 0 $own.replicas (or $own.keda.enabled (gt (int $own.maxReplicas) (int $own.replicas))) }}
{{- $settings := dict "CARDIORULES_CONCURRENCY" (int $own.concurrency) "CARDIORULES_THREADS" (int $own.threads) "POLARS_MAX_THREADS" (int $own.threads) "CARDIORULES_JOB_MEMORY_MB" (int $own.jobMemoryMb) "CARDIORULES_HEARTBEAT_FILE" "/tmp/heartbeat" }}
{{ include "cardiorules.deployment" (dict "root" . "component" "worker" "replicas" $replicas "args" (list "worker") "own" $own "settings" $settings) }}
          {{- include "cardiorules.heartbeatProbes" . | nindent 10 }}
---
{{ include "cardiorules.deployment" (dict "root" . "component" "sweeper" "replicas" 1 "args" (list "sweeper") "own" .Values.sweeper "settings" (pick $settings "CARDIORULES_HEARTBEAT_FILE")) }}
          {{- include "cardiorules.heartbeatProbes" . | nindent 10 }}
