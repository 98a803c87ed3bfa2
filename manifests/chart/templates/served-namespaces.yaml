{{- /* A claim that the daemon no longer served would keep its work, its pod and its finalizer for good. */}}
{{- $running := and .Values.watchNamespaces (lookup "apps/v1" "Deployment" .Release.Namespace "sandboxclaim") }}
{{- if $running }}
{{- $served := list }}
{{- range (first $running.spec.template.spec.containers).args }}
{{- if hasPrefix "--watch-namespace=" . }}
{{- $served = append $served (trimPrefix "--watch-namespace=" .) }}
{{- end }}
{{- end }}
{{- range $served | default (list "") }}
{{- if not (has . $.Values.watchNamespaces) }}
{{- range (lookup "omnia.altairalabs.ai/v1alpha1" "SandboxClaim" . "").items }}
{{- if not (has .metadata.namespace $.Values.watchNamespaces) }}
{{- fail (printf "namespace %s still has claims; end them before it leaves watchNamespaces" .metadata.namespace) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
