# The GPUs of the Titan supercomputer (Ostrouchov et al., SC20), as a dated graph for `kgdrive classify`.
# Copy this file into the folder of the tables. docs/dated.md gives the commands.
prefixes:
  ex: https://example.org/titan/

mappings:
  gpu:
    sources: [[gpus.csv~csv]]
    s: ex:gpu/$(gpu)
    po:
      - [a, ex:GPU]
      - [ex:lot, ex:lot/$(lot)~iri]

  # A place is an IRI, so that the GPUs which share it hear of each other. A position within a place is a number.
  node:
    sources: [[nodes.csv~csv]]
    s: ex:node/$(node)
    po:
      - [a, ex:Node]
      - [ex:blade, ex:blade/$(blade)~iri]
      - [ex:cage, ex:cage/$(cage)~iri]
      - [ex:cabinet, ex:cabinet/$(cabinet)~iri]
      - [ex:column, $(column), xsd:integer]
      - [ex:row, $(row), xsd:integer]
      - [ex:level, $(level), xsd:integer]
      - [ex:slot, $(slot), xsd:integer]
      - [ex:position, $(position), xsd:integer]

  install:
    sources: [[installs.csv~csv]]
    s: ex:install/$(gpu)-$(node)-$(date)
    po:
      - [a, ex:Install]
      - [ex:date, $(date), xsd:date]
      - [ex:gpu, ex:gpu/$(gpu)~iri]
      - [ex:node, ex:node/$(node)~iri]

  removal:
    sources: [[removals.csv~csv]]
    s: ex:removal/$(gpu)-$(node)-$(date)
    po:
      - [a, ex:Removal]
      - [ex:date, $(date), xsd:date]
      - [ex:gpu, ex:gpu/$(gpu)~iri]
      - [ex:node, ex:node/$(node)~iri]
      - [ex:error, $(error)]
