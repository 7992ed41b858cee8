# Recording rules and alerts for elanad. They need no editing: thresholds and objectives come from its metrics.
# Needs Prometheus 2.42 or later, and eight days of retention for drift. docs/alerts.md explains each alert.
groups:
  - name: elanad-slo
    rules:
      - record: probe:elana_slo_budget:ratio
        expr: 1 - max by (probe, model, slo) (elana_slo_objective_ratio)
      - record: probe:elana_slo_violations:increase2m
        expr: sum by (probe, model, slo) (increase(elana_slo_violations_total[2m]))
      - record: probe:elana_slo_violations:ratio2m
        expr: probe:elana_slo_violations:increase2m / (sum by (probe, model, slo) (increase(elana_slo_probes_total[2m])) > 0)
      - record: probe:elana_slo_violations:increase5m
        expr: sum by (probe, model, slo) (increase(elana_slo_violations_total[5m]))
      - record: probe:elana_slo_violations:ratio5m
        expr: probe:elana_slo_violations:increase5m / (sum by (probe, model, slo) (increase(elana_slo_probes_total[5m])) > 0)
      - record: probe:elana_slo_violations:increase10m
        expr: sum by (probe, model, slo) (increase(elana_slo_violations_total[10m]))
      - record: probe:elana_slo_violations:ratio10m
        expr: probe:elana_slo_violations:increase10m / (sum by (probe, model, slo) (increase(elana_slo_probes_total[10m])) > 0)
      - record: probe:elana_slo_violations:increase30m
        expr: sum by (probe, model, slo) (increase(elana_slo_violations_total[30m]))
      - record: probe:elana_slo_violations:ratio30m
        expr: probe:elana_slo_violations:increase30m / (sum by (probe, model, slo) (increase(elana_slo_probes_total[30m])) > 0)
      - record: probe:elana_slo_violations:increase1h
        expr: sum by (probe, model, slo) (increase(elana_slo_violations_total[1h]))
      - record: probe:elana_slo_violations:ratio1h
        expr: probe:elana_slo_violations:increase1h / (sum by (probe, model, slo) (increase(elana_slo_probes_total[1h])) > 0)
      - record: probe:elana_slo_violations:increase2h
        expr: sum by (probe, model, slo) (increase(elana_slo_violations_total[2h]))
      - record: probe:elana_slo_violations:ratio2h
        expr: probe:elana_slo_violations:increase2h / (sum by (probe, model, slo) (increase(elana_slo_probes_total[2h])) > 0)
      - record: probe:elana_slo_violations:increase6h
        expr: sum by (probe, model, slo) (increase(elana_slo_violations_total[6h]))
      - record: probe:elana_slo_violations:ratio6h
        expr: probe:elana_slo_violations:increase6h / (sum by (probe, model, slo) (increase(elana_slo_probes_total[6h])) > 0)
      - record: probe:elana_slo_violations:increase1d
        expr: sum by (probe, model, slo) (increase(elana_slo_violations_total[1d]))
      - record: probe:elana_slo_violations:ratio1d
        expr: probe:elana_slo_violations:increase1d / (sum by (probe, model, slo) (increase(elana_slo_probes_total[1d])) > 0)
      - record: probe:elana_slo_violations:increase3d
        expr: sum by (probe, model, slo) (increase(elana_slo_violations_total[3d]))
      - record: probe:elana_slo_violations:ratio3d
        expr: probe:elana_slo_violations:increase3d / (sum by (probe, model, slo) (increase(elana_slo_probes_total[3d])) > 0)

      # Each tier wants a long window, a short one that shows it still goes on, and a least count:
      # a probe sends so few requests that a share alone would page on a new series.
      - alert: ElanaSLOBurn
        expr: |
          (
            probe:elana_slo_violations:ratio10m > 0.5
            and probe:elana_slo_violations:ratio2m > 0.5
            and probe:elana_slo_violations:increase10m >= 8
            unless on (probe, model) elana_slo_fast_page_enabled == 0
          ) or (
            probe:elana_slo_violations:ratio1h > 14.4 * probe:elana_slo_budget:ratio
            and probe:elana_slo_violations:ratio5m > 14.4 * probe:elana_slo_budget:ratio
            and probe:elana_slo_violations:increase1h >= 12
          ) or (
            probe:elana_slo_violations:ratio6h > 6 * probe:elana_slo_budget:ratio
            and probe:elana_slo_violations:ratio30m > 6 * probe:elana_slo_budget:ratio
            and probe:elana_slo_violations:increase6h >= 30
          )
        keep_firing_for: 15m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.probe }}: {{ $value | humanizePercentage }} of recent probes violate the {{ $labels.slo }} SLO.
          runbook: docs/alerts.md#elanasloburn

      - alert: ElanaSLOSlowBurn
        expr: |
          (
            probe:elana_slo_violations:ratio1d > 3 * probe:elana_slo_budget:ratio
            and probe:elana_slo_violations:ratio2h > 3 * probe:elana_slo_budget:ratio
            and probe:elana_slo_violations:increase1d >= 60
          ) or (
            probe:elana_slo_violations:ratio3d > 1.5 * probe:elana_slo_budget:ratio
            and probe:elana_slo_violations:ratio6h > 1.5 * probe:elana_slo_budget:ratio
            and probe:elana_slo_violations:increase3d >= 100
          )
        keep_firing_for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.probe }}: {{ $value | humanizePercentage }} of probes over a day or more violate the {{ $labels.slo }} SLO.
          runbook: docs/alerts.md#elanasloslowburn

      - alert: ElanaReplicaBad
        expr: |
          increase(elana_slo_violations_total{slo="all"}[1h]) / increase(elana_slo_probes_total{slo="all"}[1h])
            > clamp_max(14.4 * (1 - elana_slo_objective_ratio), 0.5)
          and increase(elana_slo_violations_total[1h]) >= 12
          and increase(elana_slo_violations_total[10m]) > 0
          and on (probe, model) count by (probe, model) (elana_probe_interval_seconds) > 1
          unless on (probe, model) ALERTS{alertname="ElanaSLOBurn", slo="all"}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.probe }}: {{ $value | humanizePercentage }} of probes of the replica
            {{ or $labels.target_pod $labels.pod $labels.instance }} violate the SLO.
          runbook: docs/alerts.md#elanareplicabad

  # The baseline counts each five-minute increase once a minute, so this interval must stay as it is.
  - name: elanad-drift
    interval: 1m
    rules:
      - record: probe:elana_drift_samples:increase5m
        expr: sum by (probe, model, gpu_model, signal) (increase(elana_drift_samples_total{load="idle"}[5m]))
        labels: {basis: idle}
      - record: probe:elana_drift_log:increase5m
        expr: sum by (probe, model, gpu_model, signal) (increase(elana_drift_log_total{load="idle"}[5m]))
        labels: {basis: idle}
      - record: probe:elana_drift_log_squared:increase5m
        expr: sum by (probe, model, gpu_model, signal) (increase(elana_drift_log_squared_total{load="idle"}[5m]))
        labels: {basis: idle}
      - record: probe:elana_drift_samples:increase5m
        expr: sum by (probe, model, gpu_model, signal) (increase(elana_drift_samples_total[5m]))
        labels: {basis: all}
      - record: probe:elana_drift_log:increase5m
        expr: sum by (probe, model, gpu_model, signal) (increase(elana_drift_log_total[5m]))
        labels: {basis: all}
      - record: probe:elana_drift_log_squared:increase5m
        expr: sum by (probe, model, gpu_model, signal) (increase(elana_drift_log_squared_total[5m]))
        labels: {basis: all}

      # The week that ended a day ago. It arms at about 1,000 probes.
      - record: probe:elana_drift_baseline:samples
        expr: sum_over_time(probe:elana_drift_samples:increase5m[7d] offset 1d) / 5
      - record: probe:elana_drift_baseline:mean
        expr: sum_over_time(probe:elana_drift_log:increase5m[7d] offset 1d) / 5 / (probe:elana_drift_baseline:samples > 1000)
      - record: probe:elana_drift_baseline:stddev
        expr: |
          sqrt(clamp_min(
            sum_over_time(probe:elana_drift_log_squared:increase5m[7d] offset 1d) / 5 / probe:elana_drift_baseline:samples
            - probe:elana_drift_baseline:mean ^ 2, 0))

      - record: probe:elana_drift_window:samples
        expr: sum by (probe, model, gpu_model, signal) (increase(elana_drift_samples_total{load="idle"}[1h]))
        labels: {basis: idle, window: 1h}
      - record: probe:elana_drift_window:log
        expr: sum by (probe, model, gpu_model, signal) (increase(elana_drift_log_total{load="idle"}[1h]))
        labels: {basis: idle, window: 1h}
      - record: probe:elana_drift_window:samples
        expr: sum by (probe, model, gpu_model, signal) (increase(elana_drift_samples_total{load="idle"}[6h]))
        labels: {basis: idle, window: 6h}
      - record: probe:elana_drift_window:log
        expr: sum by (probe, model, gpu_model, signal) (increase(elana_drift_log_total{load="idle"}[6h]))
        labels: {basis: idle, window: 6h}
      - record: probe:elana_drift_window:samples
        expr: sum by (probe, model, gpu_model, signal) (increase(elana_drift_samples_total[1d]))
        labels: {basis: all, window: 1d}
      - record: probe:elana_drift_window:log
        expr: sum by (probe, model, gpu_model, signal) (increase(elana_drift_log_total[1d]))
        labels: {basis: all, window: 1d}
      - record: probe:elana_drift_shift:ratio
        expr: |
          exp(probe:elana_drift_window:log / (probe:elana_drift_window:samples >= 20)
            - ignoring (window) group_left probe:elana_drift_baseline:mean) - 1
      - record: probe:elana_drift_threshold:ratio
        expr: |
          exp(
            clamp_min(4 * probe:elana_drift_baseline:stddev{basis="idle"}
              / ignoring (window) group_right sqrt(probe:elana_drift_window:samples >= 20), 0.06)
            or clamp_min(4 * probe:elana_drift_baseline:stddev{basis="all"}
              / ignoring (window) group_right sqrt(probe:elana_drift_window:samples >= 20), 0.25)
          ) - 1

      # Against a pinned reference there is no baseline, so the spread is the hour's own.
      - record: probe:elana_drift_samples:increase1h
        expr: sum by (probe, model, signal) (increase(elana_drift_samples_total{load!="busy"}[1h]))
      - record: probe:elana_drift_log:increase1h
        expr: sum by (probe, model, signal) (increase(elana_drift_log_total{load!="busy"}[1h]))
      - record: probe:elana_drift_log_squared:increase1h
        expr: sum by (probe, model, signal) (increase(elana_drift_log_squared_total{load!="busy"}[1h]))
      - record: probe:elana_drift_reference_shift:ratio
        expr: |
          exp(probe:elana_drift_log:increase1h / (probe:elana_drift_samples:increase1h >= 20)
            - max by (probe, model, signal) (elana_drift_reference_log)) - 1

      - alert: ElanaDrift
        expr: max without (basis, window) (probe:elana_drift_shift:ratio{basis="idle"} > probe:elana_drift_threshold:ratio)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.probe }}: {{ $labels.signal }} on the idle server is {{ $value | humanizePercentage }} above last week's.
          runbook: docs/alerts.md#elanadrift

      - alert: ElanaDriftCoarse
        expr: |
          max without (basis, window) (probe:elana_drift_shift:ratio{basis="all"} > probe:elana_drift_threshold:ratio)
          unless on (probe, model, gpu_model, signal) probe:elana_drift_shift:ratio{basis="idle"}
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.probe }}: {{ $labels.signal }} over the last day, at any load, is {{ $value | humanizePercentage }} above last week's.
          runbook: docs/alerts.md#elanadriftcoarse

      - alert: ElanaDriftFromReference
        expr: |
          probe:elana_drift_reference_shift:ratio > exp(clamp_min(4 * sqrt(clamp_min(
            probe:elana_drift_log_squared:increase1h / probe:elana_drift_samples:increase1h
            - (probe:elana_drift_log:increase1h / probe:elana_drift_samples:increase1h) ^ 2, 0)
            / probe:elana_drift_samples:increase1h), 0.06)) - 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.probe }}: {{ $labels.signal }} is {{ $value | humanizePercentage }} above its pinned reference.
          runbook: docs/alerts.md#elanadriftfromreference

  - name: elanad-health
    rules:
      - alert: ElanaAbsent
        expr: absent(elana_build_info) or (up == 0 and on (job, instance) max_over_time(elana_build_info[1d]))
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ if $labels.instance }}The elanad at {{ $labels.instance }} has not been{{ else }}No elanad has been{{ end }}
            scraped for 5 minutes, so its alerts cannot fire.
          runbook: docs/alerts.md#elanaabsent

      - alert: ElanaStalled
        expr: time() - elana_probe_last_tick_timestamp_seconds > 5 * elana_probe_interval_seconds + 120
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.probe }}: no tick has ended for {{ $value | humanizeDuration }}.
          runbook: docs/alerts.md#elanastalled

      - alert: ElanaPaused
        expr: |
          sum without (note) (increase(elana_probe_notes_total{note="prober_paused"}[30m]) >= 3)
            / sum without (result) (increase(elana_probes_total[30m])) > 0.1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.probe }}: the host paused elanad in {{ $value | humanizePercentage }} of probes, which were left out.
          runbook: docs/alerts.md#elanapaused

      - alert: ElanaKeyRefused
        expr: |
          sum without (result) (increase(elana_probes_total{result="auth"}[30m])) >= 3
          unless sum without (result) (increase(elana_probes_total{result="ok"}[5m])) > 0
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.probe }}: its credentials failed {{ $value | printf "%.0f" }} times in 30 minutes, so the SLO is not being measured.
          runbook: docs/alerts.md#elanakeyrefused

      - alert: ElanaBackingOff
        expr: increase(elana_probes_skipped_total{reason="retry_after"}[15m]) >= 3
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.probe }}: {{ $value | printf "%.0f" }} ticks in 15 minutes were skipped because the server asked for a pause.
          runbook: docs/alerts.md#elanabackingoff

      - alert: ElanaReloadFailed
        expr: elana_config_last_reload_successful == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            The elanad at {{ $labels.instance }} has refused its configuration for 5 minutes.
          runbook: docs/alerts.md#elanareloadfailed

      - alert: ElanaDiscoveryStale
        expr: elana_discovery_up == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.probe }}: the elanad at {{ $labels.instance }} has had no current list of pods for 10 minutes.
          runbook: docs/alerts.md#elanadiscoverystale

      - alert: ElanaGPUUnreadable
        expr: elana_gpu_up == 0 or increase(elana_energy_absent_total{reason="gpu_unreadable"}[5m]) >= 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ or $labels.gpu_uuid (print "A GPU of " $labels.probe) }} on {{ $labels.instance }} has been unreadable for 10 minutes.
          runbook: docs/alerts.md#elanagpuunreadable

      # A busy card at its power cap is working as designed.
      - alert: ElanaGPUThrottled
        expr: avg_over_time(elana_gpu_throttled{reason!="power_cap"}[15m]) > 0.25
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.gpu_uuid }} was throttled ({{ $labels.reason }}) for {{ $value | humanizePercentage }} of 15 minutes.
          runbook: docs/alerts.md#elanagputhrottled
