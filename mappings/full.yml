# Every SMART attribute that Backblaze has published, raw and normalised, with each drive's make and place.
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
      - [kg:smart2, $(smart_2_raw), xsd:integer]
      - [kg:smart3, $(smart_3_raw), xsd:integer]
      - [kg:smart4, $(smart_4_raw), xsd:integer]
      - [kg:smart5, $(smart_5_raw), xsd:integer]
      - [kg:smart7, $(smart_7_raw), xsd:integer]
      - [kg:smart8, $(smart_8_raw), xsd:integer]
      - [kg:smart9, $(smart_9_raw), xsd:integer]
      - [kg:smart10, $(smart_10_raw), xsd:integer]
      - [kg:smart11, $(smart_11_raw), xsd:integer]
      - [kg:smart12, $(smart_12_raw), xsd:integer]
      - [kg:smart13, $(smart_13_raw), xsd:integer]
      - [kg:smart15, $(smart_15_raw), xsd:integer]
      - [kg:smart16, $(smart_16_raw), xsd:integer]
      - [kg:smart17, $(smart_17_raw), xsd:integer]
      - [kg:smart18, $(smart_18_raw), xsd:integer]
      - [kg:smart22, $(smart_22_raw), xsd:integer]
      - [kg:smart23, $(smart_23_raw), xsd:integer]
      - [kg:smart24, $(smart_24_raw), xsd:integer]
      - [kg:smart27, $(smart_27_raw), xsd:integer]
      - [kg:smart71, $(smart_71_raw), xsd:integer]
      - [kg:smart82, $(smart_82_raw), xsd:integer]
      - [kg:smart90, $(smart_90_raw), xsd:integer]
      - [kg:smart160, $(smart_160_raw), xsd:integer]
      - [kg:smart161, $(smart_161_raw), xsd:integer]
      - [kg:smart163, $(smart_163_raw), xsd:integer]
      - [kg:smart164, $(smart_164_raw), xsd:integer]
      - [kg:smart165, $(smart_165_raw), xsd:integer]
      - [kg:smart166, $(smart_166_raw), xsd:integer]
      - [kg:smart167, $(smart_167_raw), xsd:integer]
      - [kg:smart168, $(smart_168_raw), xsd:integer]
      - [kg:smart169, $(smart_169_raw), xsd:integer]
      - [kg:smart170, $(smart_170_raw), xsd:integer]
      - [kg:smart171, $(smart_171_raw), xsd:integer]
      - [kg:smart172, $(smart_172_raw), xsd:integer]
      - [kg:smart173, $(smart_173_raw), xsd:integer]
      - [kg:smart174, $(smart_174_raw), xsd:integer]
      - [kg:smart175, $(smart_175_raw), xsd:integer]
      - [kg:smart176, $(smart_176_raw), xsd:integer]
      - [kg:smart177, $(smart_177_raw), xsd:integer]
      - [kg:smart178, $(smart_178_raw), xsd:integer]
      - [kg:smart179, $(smart_179_raw), xsd:integer]
      - [kg:smart180, $(smart_180_raw), xsd:integer]
      - [kg:smart181, $(smart_181_raw), xsd:integer]
      - [kg:smart182, $(smart_182_raw), xsd:integer]
      - [kg:smart183, $(smart_183_raw), xsd:integer]
      - [kg:smart184, $(smart_184_raw), xsd:integer]
      - [kg:smart187, $(smart_187_raw), xsd:integer]
      - [kg:smart188, $(smart_188_raw), xsd:integer]
      - [kg:smart189, $(smart_189_raw), xsd:integer]
      - [kg:smart190, $(smart_190_raw), xsd:integer]
      - [kg:smart191, $(smart_191_raw), xsd:integer]
      - [kg:smart192, $(smart_192_raw), xsd:integer]
      - [kg:smart193, $(smart_193_raw), xsd:integer]
      - [kg:smart194, $(smart_194_raw), xsd:integer]
      - [kg:smart195, $(smart_195_raw), xsd:integer]
      - [kg:smart196, $(smart_196_raw), xsd:integer]
      - [kg:smart197, $(smart_197_raw), xsd:integer]
      - [kg:smart198, $(smart_198_raw), xsd:integer]
      - [kg:smart199, $(smart_199_raw), xsd:integer]
      - [kg:smart200, $(smart_200_raw), xsd:integer]
      - [kg:smart201, $(smart_201_raw), xsd:integer]
      - [kg:smart202, $(smart_202_raw), xsd:integer]
      - [kg:smart206, $(smart_206_raw), xsd:integer]
      - [kg:smart210, $(smart_210_raw), xsd:integer]
      - [kg:smart211, $(smart_211_raw), xsd:integer]
      - [kg:smart212, $(smart_212_raw), xsd:integer]
      - [kg:smart218, $(smart_218_raw), xsd:integer]
      - [kg:smart220, $(smart_220_raw), xsd:integer]
      - [kg:smart222, $(smart_222_raw), xsd:integer]
      - [kg:smart223, $(smart_223_raw), xsd:integer]
      - [kg:smart224, $(smart_224_raw), xsd:integer]
      - [kg:smart225, $(smart_225_raw), xsd:integer]
      - [kg:smart226, $(smart_226_raw), xsd:integer]
      - [kg:smart230, $(smart_230_raw), xsd:integer]
      - [kg:smart231, $(smart_231_raw), xsd:integer]
      - [kg:smart232, $(smart_232_raw), xsd:integer]
      - [kg:smart233, $(smart_233_raw), xsd:integer]
      - [kg:smart234, $(smart_234_raw), xsd:integer]
      - [kg:smart235, $(smart_235_raw), xsd:integer]
      - [kg:smart240, $(smart_240_raw), xsd:integer]
      - [kg:smart241, $(smart_241_raw), xsd:integer]
      - [kg:smart242, $(smart_242_raw), xsd:integer]
      - [kg:smart244, $(smart_244_raw), xsd:integer]
      - [kg:smart245, $(smart_245_raw), xsd:integer]
      - [kg:smart246, $(smart_246_raw), xsd:integer]
      - [kg:smart247, $(smart_247_raw), xsd:integer]
      - [kg:smart248, $(smart_248_raw), xsd:integer]
      - [kg:smart250, $(smart_250_raw), xsd:integer]
      - [kg:smart251, $(smart_251_raw), xsd:integer]
      - [kg:smart252, $(smart_252_raw), xsd:integer]
      - [kg:smart254, $(smart_254_raw), xsd:integer]
      - [kg:smart255, $(smart_255_raw), xsd:integer]
      # What the drive reported, where that packs several numbers into one.
      - [kg:smart1Packed, $(smart_1_packed), xsd:integer]
      - [kg:smart3Packed, $(smart_3_packed), xsd:integer]
      - [kg:smart5Packed, $(smart_5_packed), xsd:integer]
      - [kg:smart7Packed, $(smart_7_packed), xsd:integer]
      - [kg:smart9Packed, $(smart_9_packed), xsd:integer]
      - [kg:smart22Packed, $(smart_22_packed), xsd:integer]
      - [kg:smart188Packed, $(smart_188_packed), xsd:integer]
      - [kg:smart190Packed, $(smart_190_packed), xsd:integer]
      - [kg:smart194Packed, $(smart_194_packed), xsd:integer]
      - [kg:smart195Packed, $(smart_195_packed), xsd:integer]
      - [kg:smart196Packed, $(smart_196_packed), xsd:integer]
      - [kg:smart240Packed, $(smart_240_packed), xsd:integer]
      # The maker's own scale, on which lower is worse.
      - [kg:smart1Normalized, $(smart_1_normalized), xsd:integer]
      - [kg:smart2Normalized, $(smart_2_normalized), xsd:integer]
      - [kg:smart3Normalized, $(smart_3_normalized), xsd:integer]
      - [kg:smart4Normalized, $(smart_4_normalized), xsd:integer]
      - [kg:smart5Normalized, $(smart_5_normalized), xsd:integer]
      - [kg:smart7Normalized, $(smart_7_normalized), xsd:integer]
      - [kg:smart8Normalized, $(smart_8_normalized), xsd:integer]
      - [kg:smart9Normalized, $(smart_9_normalized), xsd:integer]
      - [kg:smart10Normalized, $(smart_10_normalized), xsd:integer]
      - [kg:smart11Normalized, $(smart_11_normalized), xsd:integer]
      - [kg:smart12Normalized, $(smart_12_normalized), xsd:integer]
      - [kg:smart13Normalized, $(smart_13_normalized), xsd:integer]
      - [kg:smart15Normalized, $(smart_15_normalized), xsd:integer]
      - [kg:smart16Normalized, $(smart_16_normalized), xsd:integer]
      - [kg:smart17Normalized, $(smart_17_normalized), xsd:integer]
      - [kg:smart18Normalized, $(smart_18_normalized), xsd:integer]
      - [kg:smart22Normalized, $(smart_22_normalized), xsd:integer]
      - [kg:smart23Normalized, $(smart_23_normalized), xsd:integer]
      - [kg:smart24Normalized, $(smart_24_normalized), xsd:integer]
      - [kg:smart27Normalized, $(smart_27_normalized), xsd:integer]
      - [kg:smart71Normalized, $(smart_71_normalized), xsd:integer]
      - [kg:smart82Normalized, $(smart_82_normalized), xsd:integer]
      - [kg:smart90Normalized, $(smart_90_normalized), xsd:integer]
      - [kg:smart160Normalized, $(smart_160_normalized), xsd:integer]
      - [kg:smart161Normalized, $(smart_161_normalized), xsd:integer]
      - [kg:smart163Normalized, $(smart_163_normalized), xsd:integer]
      - [kg:smart164Normalized, $(smart_164_normalized), xsd:integer]
      - [kg:smart165Normalized, $(smart_165_normalized), xsd:integer]
      - [kg:smart166Normalized, $(smart_166_normalized), xsd:integer]
      - [kg:smart167Normalized, $(smart_167_normalized), xsd:integer]
      - [kg:smart168Normalized, $(smart_168_normalized), xsd:integer]
      - [kg:smart169Normalized, $(smart_169_normalized), xsd:integer]
      - [kg:smart170Normalized, $(smart_170_normalized), xsd:integer]
      - [kg:smart171Normalized, $(smart_171_normalized), xsd:integer]
      - [kg:smart172Normalized, $(smart_172_normalized), xsd:integer]
      - [kg:smart173Normalized, $(smart_173_normalized), xsd:integer]
      - [kg:smart174Normalized, $(smart_174_normalized), xsd:integer]
      - [kg:smart175Normalized, $(smart_175_normalized), xsd:integer]
      - [kg:smart176Normalized, $(smart_176_normalized), xsd:integer]
      - [kg:smart177Normalized, $(smart_177_normalized), xsd:integer]
      - [kg:smart178Normalized, $(smart_178_normalized), xsd:integer]
      - [kg:smart179Normalized, $(smart_179_normalized), xsd:integer]
      - [kg:smart180Normalized, $(smart_180_normalized), xsd:integer]
      - [kg:smart181Normalized, $(smart_181_normalized), xsd:integer]
      - [kg:smart182Normalized, $(smart_182_normalized), xsd:integer]
      - [kg:smart183Normalized, $(smart_183_normalized), xsd:integer]
      - [kg:smart184Normalized, $(smart_184_normalized), xsd:integer]
      - [kg:smart187Normalized, $(smart_187_normalized), xsd:integer]
      - [kg:smart188Normalized, $(smart_188_normalized), xsd:integer]
      - [kg:smart189Normalized, $(smart_189_normalized), xsd:integer]
      - [kg:smart190Normalized, $(smart_190_normalized), xsd:integer]
      - [kg:smart191Normalized, $(smart_191_normalized), xsd:integer]
      - [kg:smart192Normalized, $(smart_192_normalized), xsd:integer]
      - [kg:smart193Normalized, $(smart_193_normalized), xsd:integer]
      - [kg:smart194Normalized, $(smart_194_normalized), xsd:integer]
      - [kg:smart195Normalized, $(smart_195_normalized), xsd:integer]
      - [kg:smart196Normalized, $(smart_196_normalized), xsd:integer]
      - [kg:smart197Normalized, $(smart_197_normalized), xsd:integer]
      - [kg:smart198Normalized, $(smart_198_normalized), xsd:integer]
      - [kg:smart199Normalized, $(smart_199_normalized), xsd:integer]
      - [kg:smart200Normalized, $(smart_200_normalized), xsd:integer]
      - [kg:smart201Normalized, $(smart_201_normalized), xsd:integer]
      - [kg:smart202Normalized, $(smart_202_normalized), xsd:integer]
      - [kg:smart206Normalized, $(smart_206_normalized), xsd:integer]
      - [kg:smart210Normalized, $(smart_210_normalized), xsd:integer]
      - [kg:smart211Normalized, $(smart_211_normalized), xsd:integer]
      - [kg:smart212Normalized, $(smart_212_normalized), xsd:integer]
      - [kg:smart218Normalized, $(smart_218_normalized), xsd:integer]
      - [kg:smart220Normalized, $(smart_220_normalized), xsd:integer]
      - [kg:smart222Normalized, $(smart_222_normalized), xsd:integer]
      - [kg:smart223Normalized, $(smart_223_normalized), xsd:integer]
      - [kg:smart224Normalized, $(smart_224_normalized), xsd:integer]
      - [kg:smart225Normalized, $(smart_225_normalized), xsd:integer]
      - [kg:smart226Normalized, $(smart_226_normalized), xsd:integer]
      - [kg:smart230Normalized, $(smart_230_normalized), xsd:integer]
      - [kg:smart231Normalized, $(smart_231_normalized), xsd:integer]
      - [kg:smart232Normalized, $(smart_232_normalized), xsd:integer]
      - [kg:smart233Normalized, $(smart_233_normalized), xsd:integer]
      - [kg:smart234Normalized, $(smart_234_normalized), xsd:integer]
      - [kg:smart235Normalized, $(smart_235_normalized), xsd:integer]
      - [kg:smart240Normalized, $(smart_240_normalized), xsd:integer]
      - [kg:smart241Normalized, $(smart_241_normalized), xsd:integer]
      - [kg:smart242Normalized, $(smart_242_normalized), xsd:integer]
      - [kg:smart244Normalized, $(smart_244_normalized), xsd:integer]
      - [kg:smart245Normalized, $(smart_245_normalized), xsd:integer]
      - [kg:smart246Normalized, $(smart_246_normalized), xsd:integer]
      - [kg:smart247Normalized, $(smart_247_normalized), xsd:integer]
      - [kg:smart248Normalized, $(smart_248_normalized), xsd:integer]
      - [kg:smart250Normalized, $(smart_250_normalized), xsd:integer]
      - [kg:smart251Normalized, $(smart_251_normalized), xsd:integer]
      - [kg:smart252Normalized, $(smart_252_normalized), xsd:integer]
      - [kg:smart254Normalized, $(smart_254_normalized), xsd:integer]
      - [kg:smart255Normalized, $(smart_255_normalized), xsd:integer]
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
