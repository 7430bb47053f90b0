# For `promtool test rules`. Time starts at 0, and each series has a sample at each evaluation.
rule_files: [alerts.yml]
evaluation_interval: 30m
tests:
  - name: verdicts, with their reasons
    interval: 30m
    input_series:
      - {series: 'kgdrive_drive_verdict{instance="i",serial="a\"b",verdict="replace"}', values: 1x2}
      - {series: 'kgdrive_drive_verdict{instance="i",serial="W",verdict="watch"}', values: 1x2}
      - {series: 'kgdrive_drive_verdict{instance="i",serial="OK",verdict="ok"}', values: 1x2}
      - {series: 'kgdrive_drive_reason_info{instance="i",serial="a\"b",reason="SMART status failed"}', values: 1x2}
      - {series: 'kgdrive_drive_reason_info{instance="i",serial="W",reason="8 pending sectors"}', values: 1x2}
      - {series: kgdrive_drives_left, values: 0 2}
    alert_rule_test:
      - alertname: DriveToReplace
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, instance: i, serial: 'a"b', verdict: replace}
            exp_annotations: {summary: 'Replace drive a"b', description: SMART status failed}
      - alertname: DriveToWatch
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: i, serial: W, verdict: watch}
            exp_annotations: {summary: 'Watch drive W, and check its backups', description: 8 pending sectors}
      - {alertname: DrivesLeft, eval_time: 0m, exp_alerts: []}
      - alertname: DrivesLeft
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: 2 drive(s) stopped appearing in the daily tables this week, with no failure recorded
      - alertname: DriveMetricsAbsent
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Prometheus has no metrics from kgdrive}

  - name: one drive falls silent, and another never answers
    interval: 30m
    input_series:
      - {series: 'kgdrive_drive_last_reading_timestamp_seconds{serial="SILENT"}', values: 0x200}
      - {series: 'kgdrive_drive_last_reading_timestamp_seconds{serial="MUTE"}', values: 0+1800x200}
      - {series: 'kgdrive_drive_verdict{serial="SILENT",verdict="unknown"}', values: 1x200}
      - {series: 'kgdrive_drive_verdict{serial="MUTE",verdict="unknown"}', values: 1x200}
      - {series: 'kgdrive_drive_reason_info{serial="MUTE",reason="no SMART data"}', values: 1x200}
      - {series: kgdrive_newest_reading_timestamp_seconds, values: 0+1800x200}
    alert_rule_test:
      - {alertname: DriveStoppedReporting, eval_time: 71h, exp_alerts: []}
      - {alertname: DriveStateUnknown, eval_time: 71h, exp_alerts: []}
      - {alertname: DriveReadingsAreOld, eval_time: 4d, exp_alerts: []}
      - {alertname: DriveMetricsAbsent, eval_time: 4d, exp_alerts: []}
      - alertname: DriveStoppedReporting
        eval_time: 4d
        exp_alerts:
          - exp_labels: {severity: warning, serial: SILENT}
            exp_annotations:
              summary: Drive SILENT has not been read for 4d 0h 0m 0s
              description: It may be asleep, dead or removed. If it failed, run `kgdrive record-failure`.
      - alertname: DriveStateUnknown
        eval_time: 4d
        exp_alerts:
          - exp_labels: {severity: warning, serial: MUTE, verdict: unknown}
            exp_annotations: {summary: The state of drive MUTE is unknown, description: no SMART data}

  - name: the collector stops, which is one alert and not one a drive
    interval: 30m
    input_series:
      - {series: 'kgdrive_drive_last_reading_timestamp_seconds{serial="A"}', values: 0x200}
      - {series: kgdrive_newest_reading_timestamp_seconds, values: 0x200}
    alert_rule_test:
      - {alertname: DriveStoppedReporting, eval_time: 4d, exp_alerts: []}
      - alertname: DriveReadingsAreOld
        eval_time: 4d
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No drive has been read for 4d 0h 0m 0s
              description: Check the jobs that run `kgdrive collect` or `build-kg`, and `predict`.

  - name: an acknowledged drive, and drives that are read weekly, are not reported as silent
    interval: 30m
    input_series:
      - {series: 'kgdrive_drive_last_reading_timestamp_seconds{job="a",serial="KNOWN"}', values: 0x200}
      - {series: 'kgdrive_drive_verdict{job="a",serial="KNOWN",verdict="acknowledged"}', values: 1x200}
      - {series: 'kgdrive_drive_last_reading_timestamp_seconds{job="b",serial="WEEKLY"}', values: 0x200}
      - {series: 'kgdrive_allowed_silence_seconds{job="b"}', values: 864000x200}
      - {series: 'kgdrive_newest_reading_timestamp_seconds{job="c"}', values: 0x200}
      - {series: 'kgdrive_allowed_silence_seconds{job="c"}', values: 864000x200}
    alert_rule_test:
      - {alertname: DriveStoppedReporting, eval_time: 4d, exp_alerts: []}
      - {alertname: DriveReadingsAreOld, eval_time: 4d, exp_alerts: []}

  - name: groups
    interval: 30m
    input_series:
      - {series: 'kgdrive_group_alarms{group="tank"}', values: 1 2}
      - {series: 'kgdrive_group_alarms{group="known"}', values: 2 2}
      - {series: 'kgdrive_group_acknowledged_alarms{group="known"}', values: 2 2}
      - {series: 'kgdrive_group_lost_drives{group="tank"}', values: 0 1}
    alert_rule_test:
      - {alertname: GroupHasSeveralAlarms, eval_time: 0m, exp_alerts: []}
      - {alertname: GroupHasLostDrives, eval_time: 0m, exp_alerts: []}
      - alertname: GroupHasSeveralAlarms
        eval_time: 30m
        exp_alerts:
          - {exp_labels: {severity: critical, group: tank}, exp_annotations: {summary: 2 drives of tank have alarms}}
      - alertname: GroupHasLostDrives
        eval_time: 30m
        exp_alerts:
          - {exp_labels: {severity: warning, group: tank}, exp_annotations: {summary: tank has lost 1 drive(s)}}
