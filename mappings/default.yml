# The nine SMART attributes of Chhetri et al. 2022, plus 1, 9, 193, 194 and 196, with each drive's make and place.
# To add a column, copy this file, add a line to `reading`, and pass the copy to `build-kg --mapping`.
prefixes:
  kg: https://w3id.org/kgdrive#
  id: https://w3id.org/kgdrive/

sources:
  readings: [readings~csv]  # build-kg supplies this table; docs/mappings.md lists its columns

mappings:
  reading:
    sources: readings
    s: id:reading/$(serial_number)/$(date)
    po:
      - [a, kg:Reading]
      - [kg:drive, id:drive/$(serial_number)~iri]
      - [kg:date, $(date), xsd:date]
      - p: kg:status
        o: kg:Good~iri
        conditions:
          - {function: equal, parameters: [[str1, $(failure)], [str2, "0"]]}
          - {function: idlab-fn:isNull, parameters: [[str, $(unread)]]}
      - p: kg:status
        o: kg:Failed~iri
        condition: {function: equal, parameters: [[str1, $(failure)], [str2, "1"]]}
      - [kg:smart1, $(smart_1_raw), xsd:integer]
      - [kg:smart5, $(smart_5_raw), xsd:integer]
      - [kg:smart9, $(smart_9_raw), xsd:integer]
      - [kg:smart10, $(smart_10_raw), xsd:integer]
      - [kg:smart187, $(smart_187_raw), xsd:integer]
      - [kg:smart188, $(smart_188_raw), xsd:integer]
      - [kg:smart189, $(smart_189_raw), xsd:integer]
      - [kg:smart190, $(smart_190_raw), xsd:integer]
      - [kg:smart193, $(smart_193_raw), xsd:integer]
      - [kg:smart194, $(smart_194_raw), xsd:integer]
      - [kg:smart196, $(smart_196_raw), xsd:integer]
      - [kg:smart197, $(smart_197_raw), xsd:integer]
      - [kg:smart198, $(smart_198_raw), xsd:integer]
      - [kg:smart199, $(smart_199_raw), xsd:integer]
      # What the drive reported, where that packs several numbers into one.
      - [kg:smart1Packed, $(smart_1_packed), xsd:integer]
      - [kg:smart5Packed, $(smart_5_packed), xsd:integer]
      - [kg:smart9Packed, $(smart_9_packed), xsd:integer]
      - [kg:smart188Packed, $(smart_188_packed), xsd:integer]
      - [kg:smart190Packed, $(smart_190_packed), xsd:integer]
      - [kg:smart194Packed, $(smart_194_packed), xsd:integer]
      - [kg:smart196Packed, $(smart_196_packed), xsd:integer]
      # Where the drive was on that day. The slot is left out: it is blank mostly on the day of failure.
      - [kg:datacenter, id:datacenter/$(datacenter)~iri]
      - [kg:pod, id:pod/$(pod_name)~iri]
      - [kg:host, id:host/$(host)~iri]
      - [kg:devicePath, $(device_path)]
      # What only smartctl gives.
      - [kg:unread, $(unread)]
      - [kg:smartPassed, $(smart_passed), xsd:boolean]
      - [kg:selfTestPassed, $(self_test_passed), xsd:boolean]
      - p: kg:failingAttribute
        o: [[$(failing_attribute), xsd:integer]]
        condition: {function: notEqual, parameters: [[str1, $(failing_attribute)], [str2, "0"]]}
      - [kg:criticalWarning, $(critical_warning), xsd:integer]
      - [kg:mediaErrors, $(media_errors), xsd:integer]
      - [kg:availableSpare, $(available_spare), xsd:integer]
      - [kg:spareThreshold, $(spare_threshold), xsd:integer]
      - [kg:percentageUsed, $(percentage_used), xsd:integer]
      - [kg:grownDefects, $(grown_defects), xsd:integer]
      - [kg:uncorrectedErrors, $(uncorrected_errors), xsd:integer]
      - [kg:anyStatusFailed, $(any_status_failed), xsd:boolean]
      - [kg:failedSelfTests, $(failed_self_tests), xsd:integer]
      - [kg:failingAttributes, $(failing_attributes), xsd:integer]
      - [kg:errorLogEntries, $(error_log_entries), xsd:integer]
      - [kg:pendingDefects, $(pending_defects), xsd:integer]
      - [kg:temperatureLimit, $(temperature_limit), xsd:integer]

  drive:
    sources: readings
    s: id:drive/$(serial_number)
    po:
      - [a, kg:Drive]
      - [kg:serialNumber, $(serial_number)]
      - [kg:model, id:model/$(model)~iri]
      - [kg:kind, kg:$(drive_kind)~iri]
      - [kg:capacity, $(capacity_bytes), xsd:integer]
      - [kg:lot, $(production_lot)]
      - [kg:installWeek, $(install_week)]
      - [kg:reportedSerial, $(reported_serial)]
      - [kg:wwn, $(wwn)]

  model:
    sources: readings
    s: id:model/$(model)
    po:
      - [a, kg:DriveModel]
      - [rdfs:label, $(model)]
      - [kg:manufacturer, $(manufacturer)]
      - [kg:family, $(family)]

  datacenter:
    sources: readings
    s: id:datacenter/$(datacenter)
    po:
      - [a, kg:DataCenter]
      - [rdfs:label, $(datacenter)]

  cluster:
    sources: readings
    s: id:cluster/$(cluster_id)
    po:
      - [a, kg:Cluster]
      - [rdfs:label, $(cluster_id), xsd:string]

  vault:
    sources: readings
    s: id:vault/$(vault_name)
    po:
      - [a, kg:Vault]
      - [rdfs:label, $(vault_name)]
      - [kg:cluster, id:cluster/$(cluster_id)~iri]

  pod:
    sources: readings
    s: id:pod/$(pod_name)
    po:
      - [a, kg:Pod]
      - [rdfs:label, $(pod_name)]
      - [kg:vault, id:vault/$(vault_name)~iri]

  host:
    sources: readings
    s: id:host/$(host)
    po:
      - [a, kg:Host]
      - [rdfs:label, $(host)]
