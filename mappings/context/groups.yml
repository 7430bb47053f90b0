# Each drive's bay, its pool or array, and how many lost drives that group survives: 0 for a stripe, 1 for a mirror of
# two or RAID 5, 2 for RAID 6. With a `date` column each row holds from its day; without one, on every day.
#
#   serial_number,bay,group,redundancy
#   Z305B2QN,front-3,nas:tank,2
prefixes:
  kg: https://w3id.org/kgdrive#
  id: https://w3id.org/kgdrive/

sources:
  groups: [groups.csv~csv]

mappings:
  drive:
    sources: groups
    s: id:drive/$(serial_number)
    po:
      - [kg:bay, $(bay)]
      - [kg:group, id:group/$(group)~iri]

  group:
    sources: groups
    s: id:group/$(group)
    condition: {function: notEqual, parameters: [[str1, $(group)], [str2, none]]}
    po:
      - [a, kg:Group]
      - [rdfs:label, $(group)]
      - [kg:redundancy, $(redundancy), xsd:nonNegativeInteger]
