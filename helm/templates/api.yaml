{{- range $component := ternary (list "api" "ehr") (list "api") .Values.ehr.enabled }}
{{- $own := get $.Values $component }}
{{- $replicas := ternary 0 $own.replicas (gt (int $own.maxReplicas) (int $own.replicas)) }}
{{- $settings := dict "CARDIORULES_ROUTES" (ternary "ehr" "all" (eq $component "ehr")) }}
{{- $budget := include "cardiorules.heavyBudget" (dict "root" $ "component" $component "own" $own) | fromYaml }}
---
{{ include "cardiorules.deployment" (dict "root" $ "component" $component "replicas" $replicas "args" (list "api" "--host" "0.0.0.0") "own" $own "settings" $settings "defaults" $budget) }}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            # It waits 5 s for the storage.
            timeoutSeconds: 8
          lifecycle:
            # The Service needs a moment to stop sending requests.
            preStop:
              exec: {command: [sleep, "5"]}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "cardiorules.metadata" (list $ $component) | nindent 2 }}
spec:
  selector:
    {{- include "cardiorules.selector" (list $ $component) | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
{{- end }}
