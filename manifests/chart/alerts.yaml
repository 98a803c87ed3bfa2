groups:
  - name: sandboxclaim
    rules:
      - alert: SandboxclaimHasNoLeader
        expr: absent(sandboxclaim_leader == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: No replica admits or reaps claims.}
      - alert: SandboxclaimWatchIsStale
        expr: sandboxclaim_watch_age_seconds > 120
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The watch of {{ $labels.kind }} has been silent for over two minutes."}
      - alert: SandboxclaimSyncsFail
        expr: sum(increase(sandboxclaim_syncs_total{result="failed"}[15m])) > 2
        labels: {severity: warning}
        annotations: {summary: Work is kept on the volume and is not being promoted.}
      - alert: SandboxclaimQueueIsLong
        expr: sandboxclaim_queue_depth > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Claims of {{ $labels.namespace }}/{{ $labels.runtime }} have been waiting for slots."}
      - alert: SandboxclaimVolumeIsFilling
        expr: sandboxclaim_volume_used_bytes / sandboxclaim_volume_capacity_bytes > 0.9
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The content volume of {{ $labels.namespace }} is over 90% full."}
      - alert: SandboxclaimIsLeftDraining
        expr: max(sandboxclaim_draining) == 1
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "No claim is admitted until `sandboxclaim drain --cancel`."}
      - alert: SandboxclaimCRDIsOutdated
        expr: max by (kind) (sandboxclaim_crd_outdated) == 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The CRD of {{ $labels.kind }} drops fields. Apply the chart's crds folder."}
