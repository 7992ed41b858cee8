# Tests of the alerts that take minutes or hours. Each alert fires once, and stays quiet on a near miss.
rule_files: [rules.yml]
evaluation_interval: 30s
tests:
  - name: a full outage pages in five minutes; three minutes of one, or a switched-off tier, do not
    interval: 30s
    input_series:
      - {series: 'elana_slo_probes_total{probe="down", slo="ttft"}', values: 0+1x90}
      - {series: 'elana_slo_violations_total{probe="down", slo="ttft"}', values: 0x60 1+1x29}
      - {series: 'elana_slo_objective_ratio{probe="down", slo="ttft"}', values: 0.99x90}
      - {series: 'elana_slo_probes_total{probe="blip", slo="ttft"}', values: 0+1x90}
      - {series: 'elana_slo_violations_total{probe="blip", slo="ttft"}', values: 0x60 1+1x5 6x23}
      - {series: 'elana_slo_objective_ratio{probe="blip", slo="ttft"}', values: 0.99x90}
      - {series: 'elana_slo_probes_total{probe="calm", slo="ttft"}', values: 0+1x90}
      - {series: 'elana_slo_violations_total{probe="calm", slo="ttft"}', values: 0x60 1+1x9 10x19}
      - {series: 'elana_slo_objective_ratio{probe="calm", slo="ttft"}', values: 0.99x90}
      - {series: 'elana_slo_fast_page_enabled{probe="calm"}', values: 0x90}
    alert_rule_test:
      - {eval_time: 34m, alertname: ElanaSLOBurn, exp_alerts: []}
      - eval_time: 35m30s
        alertname: ElanaSLOBurn
        exp_alerts:
          - exp_labels: {probe: down, slo: ttft, severity: critical}
            exp_annotations:
              runbook: docs/alerts.md#elanasloburn
              summary: "down: 55% of recent probes violate the ttft SLO."

  - name: a fifth of probes being slow pages within the hour; a tenth does not
    interval: 30s
    input_series:
      - {series: 'elana_slo_probes_total{probe="fifth", slo="tpot"}', values: 0+1x130}
      - {series: 'elana_slo_violations_total{probe="fifth", slo="tpot"}', values: 0+0.2x130}
      - {series: 'elana_slo_objective_ratio{probe="fifth", slo="tpot"}', values: 0.99x130}
      - {series: 'elana_slo_probes_total{probe="tenth", slo="tpot"}', values: 0+1x130}
      - {series: 'elana_slo_violations_total{probe="tenth", slo="tpot"}', values: 0+0.1x130}
      - {series: 'elana_slo_objective_ratio{probe="tenth", slo="tpot"}', values: 0.99x130}
    alert_rule_test:
      - {eval_time: 20m, alertname: ElanaSLOBurn, exp_alerts: []}
      - eval_time: 62m
        alertname: ElanaSLOBurn
        exp_alerts:
          - exp_labels: {probe: fifth, slo: tpot, severity: critical}
            exp_annotations:
              runbook: docs/alerts.md#elanasloburn
              summary: "fifth: 20% of recent probes violate the tpot SLO."

  - name: a burn of 7 pages within six hours; one of 5 does not
    interval: 1m
    input_series:
      - {series: 'elana_slo_probes_total{probe="seven", slo="ttlt"}', values: 0+2x360}
      - {series: 'elana_slo_violations_total{probe="seven", slo="ttlt"}', values: 0+0.14x360}
      - {series: 'elana_slo_objective_ratio{probe="seven", slo="ttlt"}', values: 0.99x360}
      - {series: 'elana_slo_probes_total{probe="five", slo="ttlt"}', values: 0+2x360}
      - {series: 'elana_slo_violations_total{probe="five", slo="ttlt"}', values: 0+0.1x360}
      - {series: 'elana_slo_objective_ratio{probe="five", slo="ttlt"}', values: 0.99x360}
    alert_rule_test:
      - {eval_time: 3h, alertname: ElanaSLOBurn, exp_alerts: []}
      - eval_time: 6h
        alertname: ElanaSLOBurn
        exp_alerts:
          - exp_labels: {probe: seven, slo: ttlt, severity: critical}
            exp_annotations:
              runbook: docs/alerts.md#elanasloburn
              summary: "seven: 7% of recent probes violate the ttlt SLO."

  - name: one bad replica of many is a ticket and no page
    interval: 1m
    input_series:
      - {series: 'elana_slo_probes_total{probe="fleet", target_pod="bad", slo="all"}', values: 0+2x70}
      - {series: 'elana_slo_violations_total{probe="fleet", target_pod="bad", slo="all"}', values: 0+1x70}
      - {series: 'elana_slo_objective_ratio{probe="fleet", target_pod="bad", slo="all"}', values: 0.99x70}
      - {series: 'elana_probe_interval_seconds{probe="fleet", target_pod="bad"}', values: 30x70}
      - {series: 'elana_slo_probes_total{probe="fleet", target_pod="fair", slo="all"}', values: 0+2x70}
      - {series: 'elana_slo_violations_total{probe="fleet", target_pod="fair", slo="all"}', values: 0+0.25x70}
      - {series: 'elana_slo_objective_ratio{probe="fleet", target_pod="fair", slo="all"}', values: 0.99x70}
      - {series: 'elana_probe_interval_seconds{probe="fleet", target_pod="fair"}', values: 30x70}
      - {series: 'elana_slo_probes_total{probe="fleet", target_pod="rest", slo="all"}', values: 0+60x70}
      - {series: 'elana_slo_violations_total{probe="fleet", target_pod="rest", slo="all"}', values: 0x70}
      - {series: 'elana_slo_objective_ratio{probe="fleet", target_pod="rest", slo="all"}', values: 0.99x70}
      - {series: 'elana_probe_interval_seconds{probe="fleet", target_pod="rest"}', values: 30x70}
    alert_rule_test:
      - {eval_time: 65m, alertname: ElanaSLOBurn, exp_alerts: []}
      - eval_time: 65m
        alertname: ElanaReplicaBad
        exp_alerts:
          - exp_labels: {probe: fleet, slo: all, target_pod: bad, severity: warning}
            exp_annotations:
              runbook: docs/alerts.md#elanareplicabad
              summary: "fleet: 50% of probes of the replica bad violate the SLO."

  - name: one prober that is down, and then all
    interval: 1m
    input_series:
      - {series: 'elana_build_info{job="e", instance="a"}', values: 1x4 stale}
      - {series: 'up{job="e", instance="a"}', values: 1x4 0x10 stale}
      - {series: 'elana_build_info{job="e", instance="b"}', values: 1x15 stale}
      - {series: 'up{job="other", instance="c"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: ElanaAbsent, exp_alerts: []}
      - eval_time: 11m
        alertname: ElanaAbsent
        exp_alerts:
          - exp_labels: {job: e, instance: a, severity: warning}
            exp_annotations:
              runbook: docs/alerts.md#elanaabsent
              summary: "The elanad at a has not been scraped for 5 minutes, so its alerts cannot fire."
      - eval_time: 22m
        alertname: ElanaAbsent
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              runbook: docs/alerts.md#elanaabsent
              summary: "No elanad has been scraped for 5 minutes, so its alerts cannot fire."

  - name: the prober's health
    interval: 1m
    input_series:
      - {series: 'elana_probe_last_tick_timestamp_seconds{probe="stuck"}', values: 0+60x30 1800x10}
      - {series: 'elana_probe_interval_seconds{probe="stuck"}', values: 30x40}
      - {series: 'elana_probe_last_tick_timestamp_seconds{probe="seldom"}', values: 0+60x30 1800x10}
      - {series: 'elana_probe_interval_seconds{probe="seldom"}', values: 300x40}
      - {series: 'elana_probe_notes_total{probe="capped", note="prober_paused"}', values: 0+0.5x40}
      - {series: 'elana_probes_total{probe="capped", result="ok"}', values: 0+2x40}
      - {series: 'elana_probe_notes_total{probe="hiccup", note="prober_paused"}', values: 0+0.15x40}
      - {series: 'elana_probes_total{probe="hiccup", result="ok"}', values: 0+2x40}
      - {series: 'elana_probes_total{probe="locked", result="auth"}', values: 0+2x40}
      - {series: 'elana_probes_total{probe="locked", result="ok"}', values: 0x40}
      - {series: 'elana_probes_total{probe="rotated", result="auth"}', values: 0+2x35 70x4}
      - {series: 'elana_probes_total{probe="rotated", result="ok"}', values: 0x35 2+2x4}
      - {series: 'elana_probes_skipped_total{probe="limited", reason="retry_after"}', values: 0+1x40}
      - {series: 'elana_probes_skipped_total{probe="once", reason="retry_after"}', values: 0x30 2x9}
      - {series: 'elana_config_last_reload_successful{instance="a"}', values: 1x30 0x9}
      - {series: 'elana_config_last_reload_successful{instance="b"}', values: 1x36 0x3}
      - {series: 'elana_discovery_up{instance="a", probe="fleet"}', values: 1x25 0x14}
      - {series: 'elana_discovery_up{instance="b", probe="fleet"}', values: 1x32 0x7}
      - {series: 'elana_gpu_up{instance="a", gpu_uuid="GPU-1"}', values: 1x25 0x14}
      - {series: 'elana_gpu_up{instance="a", gpu_uuid="GPU-2"}', values: 1x32 0x7}
      - {series: 'elana_energy_absent_total{instance="b", probe="blind", reason="gpu_unreadable"}', values: 0+2x40}
      - {series: 'elana_gpu_throttled{gpu_uuid="GPU-1", reason="thermal"}', values: 1x40}
      - {series: 'elana_gpu_throttled{gpu_uuid="GPU-2", reason="thermal"}', values: 0x30 1x2 0x6}
      - {series: 'elana_gpu_throttled{gpu_uuid="GPU-2", reason="power_cap"}', values: 1x40}
    alert_rule_test:
      - eval_time: 40m
        alertname: ElanaStalled
        exp_alerts:
          - exp_labels: {probe: stuck, severity: warning}
            exp_annotations:
              runbook: docs/alerts.md#elanastalled
              summary: "stuck: no tick has ended for 10m 0s."
      - eval_time: 40m
        alertname: ElanaPaused
        exp_alerts:
          - exp_labels: {probe: capped, severity: warning}
            exp_annotations:
              runbook: docs/alerts.md#elanapaused
              summary: "capped: the host paused elanad in 25% of probes, which were left out."
      - eval_time: 40m
        alertname: ElanaKeyRefused
        exp_alerts:
          - exp_labels: {probe: locked, severity: warning}
            exp_annotations:
              runbook: docs/alerts.md#elanakeyrefused
              summary: "locked: its credentials failed 60 times in 30 minutes, so the SLO is not being measured."
      - eval_time: 40m
        alertname: ElanaBackingOff
        exp_alerts:
          - exp_labels: {probe: limited, reason: retry_after, severity: warning}
            exp_annotations:
              runbook: docs/alerts.md#elanabackingoff
              summary: "limited: 15 ticks in 15 minutes were skipped because the server asked for a pause."
      - eval_time: 40m
        alertname: ElanaReloadFailed
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              runbook: docs/alerts.md#elanareloadfailed
              summary: "The elanad at a has refused its configuration for 5 minutes."
      - eval_time: 40m
        alertname: ElanaDiscoveryStale
        exp_alerts:
          - exp_labels: {instance: a, probe: fleet, severity: warning}
            exp_annotations:
              runbook: docs/alerts.md#elanadiscoverystale
              summary: "fleet: the elanad at a has had no current list of pods for 10 minutes."
      - eval_time: 40m
        alertname: ElanaGPUUnreadable
        exp_alerts:
          - exp_labels: {instance: a, gpu_uuid: GPU-1, severity: warning}
            exp_annotations:
              runbook: docs/alerts.md#elanagpuunreadable
              summary: "GPU-1 on a has been unreadable for 10 minutes."
          - exp_labels: {instance: b, probe: blind, reason: gpu_unreadable, severity: warning}
            exp_annotations:
              runbook: docs/alerts.md#elanagpuunreadable
              summary: "A GPU of blind on b has been unreadable for 10 minutes."
      - eval_time: 40m
        alertname: ElanaGPUThrottled
        exp_alerts:
          - exp_labels: {gpu_uuid: GPU-1, reason: thermal, severity: warning}
            exp_annotations:
              runbook: docs/alerts.md#elanagputhrottled
              summary: "GPU-1 was throttled (thermal) for 100% of 15 minutes."
