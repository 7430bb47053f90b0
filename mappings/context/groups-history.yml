# Bays and groups, a row for each change. Queries see the dates, and a drive can go back to an earlier bay or group.
# `kgdrive collect` fills this context from ZFS and mdraid. `size` is the group's full number of drives, and `lost` is
# how many of them are missing, faulted or being rebuilt. `dropped_from` names a group that has stopped using the drive.
# `slot` is what the enclosure calls the drive's place. It is shown as the bay of a drive that has no `bay`.
#
#   date,serial_number,bay,slot,group,redundancy,size,lost,dropped_from
#   2024-01-31,Z305B2QN,front-3,Slot 03,nas:tank/raidz2-0,2,6,0,none
prefixes:
  kg: https://w3id.org/kgdrive#
  id: https://w3id.org/kgdrive/

sources:
  changes: [groups-history.csv~csv]

mappings:
  membership:
    sources: changes
    s: id:membership/$(serial_number)/$(date)
    po:
      - [a, sosa:Observation]
      - [sosa:hasFeatureOfInterest, id:drive/$(serial_number)~iri]
      - [kg:date, $(date), xsd:date]
      - [kg:bay, $(bay)]
      - [kg:enclosureSlot, $(slot)]
      - [kg:group, id:group/$(group)~iri]
      - [kg:droppedFrom, id:group/$(dropped_from)~iri]

  group:
    sources: changes
    s: id:group/$(group)
    condition: {function: notEqual, parameters: [[str1, $(group)], [str2, none]]}
    po:
      - [a, kg:Group]
      - [rdfs:label, $(group)]

  state:
    sources: changes
    s: id:group-state/$(group)/$(date)
    condition: {function: notEqual, parameters: [[str1, $(group)], [str2, none]]}
    po:
      - [a, sosa:Observation]
      - [sosa:hasFeatureOfInterest, id:group/$(group)~iri]
      - [kg:date, $(date), xsd:date]
      - [kg:redundancy, $(redundancy), xsd:nonNegativeInteger]
      - [kg:groupSize, $(size), xsd:nonNegativeInteger]
      - [kg:lostDrives, $(lost), xsd:nonNegativeInteger]
