{{- range $component := ternary (list "api" "ehr" "worker") (list "api" "worker") .Values.ehr.enabled }}
{{- $own := get $.Values $component }}
{{- $name := printf "%s-%s" (include "cardiorules.name" $) $component }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "cardiorules.metadata" (list $ $component) | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "cardiorules.selector" (list $ $component) | nindent 6 }}
{{- if ($own.keda).enabled }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "cardiorules.metadata" (list $ $component) | nindent 2 }}
spec:
  scaleTargetRef: {name: {{ $name }}}
  minReplicaCount: {{ $own.keda.minReplicas }}
  maxReplicaCount: {{ $own.maxReplicas }}
  triggers:
    # The job table is the queue; Redis holds only wake-up calls, some of them twice.
    - type: postgresql
      metadata:
        connectionFromEnv: CARDIORULES_DATABASE_URL
        query: SELECT count(*) FROM jobs WHERE state IN ('queued', 'running')
        targetQueryValue: {{ $own.concurrency | quote }}
{{- else if gt (int $own.maxReplicas) (int $own.replicas) }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "cardiorules.metadata" (list $ $component) | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $name }}}
  minReplicas: {{ $own.replicas }}
  maxReplicas: {{ $own.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
{{- end }}
{{- end }}
