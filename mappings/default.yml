# The nine SMART attributes of Chhetri et al. 2022, plus 1, 9, 193, 194 and 196.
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
        condition: {function: equal, parameters: [[str1, $(failure)], [str2, "0"]]}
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

  drive:
    sources: readings
    s: id:drive/$(serial_number)
    po:
      - [a, kg:Drive]
      - [kg:serialNumber, $(serial_number)]
      - [kg:model, id:model/$(model)~iri]

  model:
    sources: readings
    s: id:model/$(model)
    po:
      - [a, kg:DriveModel]
      - [rdfs:label, $(model)]
