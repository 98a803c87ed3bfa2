{{- if and (gt (int .Values.replicas) 1) (not .Values.leaderElection) }}
{{- fail "several replicas need leaderElection: without leader election each would admit claims up to the ceiling" }}
{{- end }}
{{- $tlsSecret := include "sandboxclaim.tlsSecret" . }}
{{- $sessions := .Values.browserSessions }}
{{- if and $sessions.enabled (not .Values.egressProxy.enabled) }}
{{- fail "browserSessions needs egressProxy: a browser reaches its site through the proxy" }}
{{- end }}
{{- $isSessionStore := include "sandboxclaim.isSessionStore" . }}
{{- $hasOutsideStore := and $sessions.enabled $sessions.store.url }}
{{- $program := dict "image" (include "sandboxclaim.image" .) "imagePullPolicy" .Values.image.pullPolicy "imagePullSecrets" .Values.imagePullSecrets }}
{{- $hasVolumeAgents := include "sandboxclaim.hasVolumeAgents" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sandboxclaim
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sandboxclaim.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    {{- if .Values.leaderElection }}
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- else }}
    type: Recreate
    {{- end }}
  selector:
    matchLabels: {{- include "sandboxclaim.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "sandboxclaim.labels" . | nindent 8 }}
    spec:
      {{- include "sandboxclaim.pod" . | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "sandboxclaim.selector" . | nindent 14 }}
      containers:
        - name: sandboxclaim
          {{- include "sandboxclaim.container" . | nindent 10 }}
          args:
            - serve
            - --listen=0.0.0.0:8443
            {{- if $tlsSecret }}
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            - --tls-ca=/tls/ca.crt
            {{- else }}
            {{- range include "sandboxclaim.hostNames" . | fromJsonArray }}
            - {{ printf "--tls-name=%s" . | quote }}
            {{- end }}
            {{- end }}
            {{- if or $hasVolumeAgents $isSessionStore (not $tlsSecret) }}
            - --authority-secret={{ .Release.Namespace }}/sandboxclaim-authority
            {{- end }}
            {{- if $hasVolumeAgents }}
            - {{ printf "--volume-agent=%s" (merge (omit .Values.volumeAgent "enabled") $program | toJson) | quote }}
            {{- end }}
            {{- if .Values.egressProxy.enabled }}
            - {{ printf "--egress-proxy=%s" (merge (omit .Values.egressProxy "enabled" "insecureTestHosts") $program | toJson) | quote }}
            {{- range .Values.egressProxy.insecureTestHosts }}
            - {{ printf "--insecure-egress-test-host=%s" . | quote }}
            {{- end }}
            {{- end }}
            {{- if $isSessionStore }}
            - --session-store=https://sandboxclaim.{{ .Release.Namespace }}.svc:8445
            - --session-store-listen=0.0.0.0:8445
            {{- else if $hasOutsideStore }}
            - {{ printf "--session-store=%s" $sessions.store.url | quote }}
            - --session-store-ca=/session-store/ca.crt
            - --grant-key=/session-store/grant.key
            {{- end }}
            {{- if $sessions.enabled }}
            {{- range $sessions.viewers }}
            {{- $labels := list }}
            {{- range $key, $value := .labels }}
            {{- $labels = append $labels (printf "%s=%v" $key $value) }}
            {{- end }}
            - {{ printf "--enrolment-viewer=%s/%s" (.namespace | default $.Release.Namespace) (join "," $labels) | quote }}
            {{- end }}
            {{- with $sessions.identityIssuer }}
            - {{ printf "--identity-issuer=%s" . | quote }}
            {{- end }}
            {{- end }}
            - --metrics-listen=0.0.0.0:8080
            - --leader-elect={{ .Values.leaderElection }}
            - --leader-elect-lease=sandboxclaim
            - --log-level={{ .Values.logLevel }}
            - --create-content-pvc={{ .Values.workspaceContent.createClaims }}
            - --scratch-retention={{ .Values.workspaceContent.scratchRetention }}
            {{- with .Values.workspaceContent.sessionRetention }}
            - --session-retention={{ . }}
            {{- end }}
            - {{ printf "--sandbox-mount-roles=%s" (toJson .Values.operator.sandboxAPI.mountRoles) | quote }}
            - --claim-policy-grace={{ .Values.operator.sandboxAPI.claimPolicyGrace }}
            - {{ printf "--delegation-issuer=%s" .Values.delegation.issuer | quote }}
            {{- if .Values.delegation.jwks }}
            - --delegation-jwks=/delegation/jwks.json
            {{- else if .Values.delegation.jwksUrl }}
            - {{ printf "--delegation-jwks=%s" .Values.delegation.jwksUrl | quote }}
            {{- end }}
            {{- if .Values.workspaceContent.existingClaim }}
            - --workspace-content-path=/workspace-content
            {{- end }}
            {{- if .Values.workspaceContent.scoped }}
            - --workspace-content-scoped
            {{- end }}
            {{- range .Values.watchNamespaces }}
            - --watch-namespace={{ . }}
            {{- end }}
            {{- range .Values.allowEgressNamespaces }}
            - --allow-egress-namespace={{ . }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: https, containerPort: 8443}
            - {name: metrics, containerPort: 8080}
            {{- if $isSessionStore }}
            - {name: sessions, containerPort: 8445}
            {{- end }}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          lifecycle:
            # Until every node has stopped routing new connections here.
            preStop: {sleep: {seconds: 2}}
          volumeMounts:
            {{- if $hasOutsideStore }}
            - {name: session-store, mountPath: /session-store, readOnly: true}
            {{- end }}
            {{- if $tlsSecret }}
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- end }}
            {{- if .Values.delegation.jwks }}
            - {name: delegation, mountPath: /delegation, readOnly: true}
            {{- end }}
            {{- if .Values.workspaceContent.existingClaim }}
            - {name: workspace-content, mountPath: /workspace-content}
            {{- end }}
      volumes:
        {{- if $hasOutsideStore }}
        - name: session-store
          secret:
            secretName: {{ required "an outside session store needs browserSessions.store.secretName" $sessions.store.secretName | quote }}
        {{- end }}
        {{- with $tlsSecret }}
        - name: tls
          secret:
            secretName: {{ quote . }}
        {{- end }}
        {{- if .Values.delegation.jwks }}
        - name: delegation
          configMap: {name: sandboxclaim-delegation}
        {{- end }}
        {{- with .Values.workspaceContent.existingClaim }}
        - name: workspace-content
          persistentVolumeClaim:
            claimName: {{ quote . }}
        {{- end }}
