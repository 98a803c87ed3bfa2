{{- if and (gt (int .Values.replicas) 1) (not .Values.leaderElection) }}
{{- fail "several replicas need leaderElection: without leader election each would admit claims up to the ceiling" }}
{{- end -}}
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
      serviceAccountName: sandboxclaim
      enableServiceLinks: false
      # No fsGroup: the kubelet would change the owner of every file on the shared export.
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      containers:
        - name: sandboxclaim
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --listen=0.0.0.0:8443
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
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
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- if .Values.delegation.jwks }}
            - {name: delegation, mountPath: /delegation, readOnly: true}
            {{- end }}
            {{- if .Values.workspaceContent.existingClaim }}
            - {name: workspace-content, mountPath: /workspace-content}
            {{- end }}
      volumes:
        - name: tls
          secret:
            secretName: {{ .Values.tls.secretName | quote }}
        {{- if .Values.delegation.jwks }}
        - name: delegation
          configMap: {name: sandboxclaim-delegation}
        {{- end }}
        {{- with .Values.workspaceContent.existingClaim }}
        - name: workspace-content
          persistentVolumeClaim:
            claimName: {{ quote . }}
        {{- end }}
