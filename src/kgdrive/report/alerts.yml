# Alerts on the metrics of `kgdrive predict -o FILE.prom` and `kgdrive serve`.
# A reading is stamped with the start of its day, so 3 days are two whole days of silence.
# With a larger --stale-days, the alerts on silence wait that long.
groups:
  - name: kgdrive
    rules:
      - alert: DriveToReplace
        expr: kgdrive_drive_verdict{verdict="replace"} == 1
        labels: {severity: critical}
        annotations:
          summary: 'Replace drive {{ $labels.serial }}'
          description: '{{ with printf "kgdrive_drive_reason_info{serial=%q,instance=%q}" $labels.serial $labels.instance | query }}{{ . | first | label "reason" }}{{ end }}'

      - alert: DriveToWatch
        expr: kgdrive_drive_verdict{verdict="watch"} == 1
        labels: {severity: warning}
        annotations:
          summary: 'Watch drive {{ $labels.serial }}, and check its backups'
          description: '{{ with printf "kgdrive_drive_reason_info{serial=%q,instance=%q}" $labels.serial $labels.instance | query }}{{ . | first | label "reason" }}{{ end }}'

      # When all are silent, the next alert says so once.
      - alert: DriveStoppedReporting
        expr: |
          time() - kgdrive_drive_last_reading_timestamp_seconds > 3 * 86400
          unless on (job, instance) time() - kgdrive_newest_reading_timestamp_seconds > 3 * 86400
          unless on (job, instance, serial) kgdrive_drive_verdict{verdict="acknowledged"}
          unless time() - kgdrive_drive_last_reading_timestamp_seconds <= on (job, instance) group_left kgdrive_allowed_silence_seconds + 86400
        labels: {severity: warning}
        annotations:
          summary: 'Drive {{ $labels.serial }} has not been read for {{ $value | humanizeDuration }}'
          description: It may be asleep, dead or removed. If it failed, run `kgdrive record-failure`.

      - alert: DriveReadingsAreOld
        expr: |
          time() - kgdrive_newest_reading_timestamp_seconds > 3 * 86400
          unless time() - kgdrive_newest_reading_timestamp_seconds <= kgdrive_allowed_silence_seconds + 86400
        labels: {severity: warning}
        annotations:
          summary: 'No drive has been read for {{ $value | humanizeDuration }}'
          description: Check the jobs that run `kgdrive collect` or `build-kg`, and `predict`.

      # Such as a device that has never answered. It is tried daily, so it is not silent.
      - alert: DriveStateUnknown
        expr: |
          kgdrive_drive_verdict{verdict="unknown"} == 1
          unless on (job, instance, serial) time() - kgdrive_drive_last_reading_timestamp_seconds > 3 * 86400
        for: 3d
        labels: {severity: warning}
        annotations:
          summary: 'The state of drive {{ $labels.serial }} is unknown'
          description: '{{ with printf "kgdrive_drive_reason_info{serial=%q,instance=%q}" $labels.serial $labels.instance | query }}{{ . | first | label "reason" }}{{ end }}'

      - alert: GroupHasSeveralAlarms
        expr: kgdrive_group_alarms > 1 unless kgdrive_group_alarms == kgdrive_group_acknowledged_alarms
        labels: {severity: critical}
        annotations:
          summary: '{{ $value }} drives of {{ $labels.group }} have alarms'

      - alert: GroupHasLostDrives
        expr: kgdrive_group_lost_drives > 0
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.group }} has lost {{ $value }} drive(s)'

      - alert: DrivesLeft
        expr: kgdrive_drives_left > 0
        labels: {severity: info}
        annotations:
          summary: '{{ $value }} drive(s) stopped appearing in the daily tables this week, with no failure recorded'

      - alert: DriveMetricsAbsent
        expr: absent(kgdrive_newest_reading_timestamp_seconds)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Prometheus has no metrics from kgdrive
