{{/* A Kubernetes quantity in MiB, or 0 if there is none. */}}
{{- define "cardiorules.mebibytes" -}}
{{- $text := toString (. | default 0) -}}
{{- $unit := regexFind "[A-Za-z]*$" $text -}}
{{- $bytesIn := dict "" 1 "m" 1e-3 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- divf (mulf (trimSuffix $unit $text) (get $bytesIn $unit)) 1048576 | int -}}
{{- end -}}

{{/* The settings that keep an API pod's heavy requests within its memory limit, as YAML. */}}
{{- define "cardiorules.heavyBudget" -}}
{{- $settings := merge (dict) (.own.settings | default dict) .root.Values.settings -}}
{{- $limit := include "cardiorules.mebibytes" ((.own.resources).limits).memory | int -}}
{{- $processes := $settings.CARDIORULES_API_PROCESSES | default 2 | int -}}
{{- $chosen := $settings.CARDIORULES_HEAVY_MEMORY_MB | int -}}
{{- if and $limit $chosen -}}
  {{- $needed := add $chosen (mul 400 $processes) -}}
  {{- if gt $needed $limit -}}
    {{- fail (printf "CARDIORULES_HEAVY_MEMORY_MB=%d needs %s.resources.limits.memory of at least %dMi. Raise that, or lower the budget in %s.settings." $chosen .component $needed .component) -}}
  {{- end -}}
{{- else if $limit -}}
  {{- /* A third of the pod, and at least 512 MiB each, is left to the other processes and their publications. */ -}}
  {{- $forOthers := max (div $limit 3) (mul 512 $processes) -}}
  {{- $budget := max 512 (sub $limit $forOthers) -}}
CARDIORULES_HEAVY_MEMORY_MB: "{{ $budget }}"
  {{- if lt $budget 2048 }}
CARDIORULES_HEAVY_PROCESSES: "1"
  {{- end -}}
{{- end -}}
{{- end -}}
