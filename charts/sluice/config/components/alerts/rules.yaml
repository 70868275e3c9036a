# Several replicas may report the same gauge, hence max.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: sluice
  namespace: sluice-system
  labels:
    app.kubernetes.io/name: sluice
spec:
  groups:
    - name: sluice
      rules:
        - alert: SluiceDown
          expr: absent(up{job="sluice"} == 1)
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No replica of Sluice runs. Nothing is judged, and in the full profile annotated workloads get no new Pods.
        - alert: SluiceHasNoLeader
          expr: max(leader_election_master_status{job="sluice"}) == 0
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No replica leads, so nothing is audited and no held Pod is released.
        - alert: SluiceCallsFail
          # The API server counts a failed call as a rejection only if the webhook fails closed, and none of the gate profile does.
          expr: >-
            sum(rate(apiserver_admission_webhook_fail_open_count{name=~".+[.]sluice[.]dev"}[5m])) > 0 or
            sum(rate(apiserver_admission_webhook_rejection_count{name=~".+[.]sluice[.]dev", error_type="calling_webhook_error"}[5m])) > 0
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: The API server cannot call Sluice. Check the certificate and the route to port 9443.
        - alert: SluiceLookUpsFail
          expr: sum(rate(sluice_findings_total{rule="unchecked"}[10m])) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: Objects are being admitted without all their checks. The warning of each apply names the cause.
        - alert: SluiceStandingFindings
          expr: max by (namespace, rule) (sluice_standing_findings) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: The rule {{ $labels.rule }} has findings in {{ $labels.namespace }}. Run kubectl get events -l sluice.dev/rule there.
        - alert: SluiceAuditIncomplete
          expr: sum(increase(sluice_audits_total{outcome="incomplete"}[30m])) > 0
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: Audits keep failing, so the standing findings may be out of date. See the leader's log.
        - alert: SluiceReconcilerFails
          expr: sum by (controller) (rate(controller_runtime_reconcile_errors_total{job="sluice"}[5m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The {{ $labels.controller }} reconciler keeps failing. See the leader's log.
        - alert: SluicePodHeldLong
          expr: max(sluice_longest_hold_seconds) > 3600
          labels: {severity: warning}
          annotations:
            summary: A Pod has been held for over an hour. Run kubectl sluice why on it.
        - alert: SluiceObjectStalled
          expr: max by (kind) (sluice_stalled_objects) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: A {{ $labels.kind }} gets no further without a change. See its Stalled condition.
        - alert: SluiceRunFailed
          expr: sum(increase(sluice_operation_runs_total{result=~"failed|aborted"}[1h])) > 0
          labels: {severity: warning}
          annotations:
            summary: A run of an Operation has failed, or a check has aborted it. See kubectl get operations.sluice.dev -A.
        - alert: SluiceWriteFailed
          expr: max(sluice_failed_writes) > 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: A write to a Dataset has failed, so new readers wait until it is repaired or accepted. See kubectl get datasets.sluice.dev -A.
        - alert: SluiceTeardownSkipped
          expr: sum(increase(sluice_teardowns_skipped_total[1h])) > 0
          labels: {severity: info}
          annotations:
            summary: An Operation went without its teardown. The leader's log names it.
