# Formula 1 (Ergast), as a dated graph for `kgdrive classify`.
# Copy this file into the folder of the tables. docs/dated.md gives the commands.
#
# The task tables name a driver by a bare number. Only drivers' IRIs end in one, so `classify` can tell who is meant.
prefixes:
  ex: https://example.org/f1/

mappings:
  driver:
    sources: [[drivers.csv~csv]]
    s: ex:driver/$(driverId)
    po:
      - [a, ex:Driver]
      - [ex:born, $(dob), xsd:date]
      - [ex:nationality, $(nationality)]

  constructor:
    sources: [[constructors.csv~csv]]
    s: ex:constructor-$(constructorId)
    po:
      - [a, ex:Constructor]
      - [ex:nationality, $(nationality)]

  circuit:
    sources: [[circuits.csv~csv]]
    s: ex:circuit-$(circuitId)
    po:
      - [a, ex:Circuit]
      - [ex:country, $(country)]

  race:
    sources: [[races.csv~csv]]
    s: ex:race-$(raceId)
    po:
      - [a, ex:Race]
      - [ex:date, $(date), xsd:dateTime]
      - [ex:round, $(round), xsd:integer]
      - [ex:circuit, ex:circuit-$(circuitId)~iri]

  result:
    sources: [[results.csv~csv]]
    s: ex:result-$(resultId)
    po:
      - [a, ex:Result]
      - [ex:date, $(date), xsd:dateTime]
      - [ex:race, ex:race-$(raceId)~iri]
      - [ex:driver, ex:driver/$(driverId)~iri]
      - [ex:constructor, ex:constructor-$(constructorId)~iri]
      - [ex:number, $(number), xsd:integer]
      - [ex:grid, $(grid), xsd:integer]
      - [ex:position, $(position), xsd:integer]
      - [ex:positionOrder, $(positionOrder), xsd:integer]
      - [ex:points, $(points), xsd:double]
      - [ex:laps, $(laps), xsd:integer]
      - [ex:milliseconds, $(milliseconds), xsd:integer]
      - [ex:fastestLap, $(fastestLap), xsd:integer]
      - [ex:rank, $(rank), xsd:integer]
      - [ex:status, $(statusId)]  # A code has no datatype, so that it is a category.

  qualifying:
    sources: [[qualifying.csv~csv]]
    s: ex:qualifying-$(qualifyId)
    po:
      - [a, ex:Qualifying]
      - [ex:date, $(date), xsd:dateTime]
      - [ex:race, ex:race-$(raceId)~iri]
      - [ex:driver, ex:driver/$(driverId)~iri]
      - [ex:constructor, ex:constructor-$(constructorId)~iri]
      - [ex:position, $(position), xsd:integer]

  standing:
    sources: [[standings.csv~csv]]
    s: ex:standing-$(driverStandingsId)
    po:
      - [a, ex:Standing]
      - [ex:date, $(date), xsd:dateTime]
      - [ex:race, ex:race-$(raceId)~iri]
      - [ex:driver, ex:driver/$(driverId)~iri]
      - [ex:points, $(points), xsd:double]
      - [ex:position, $(position), xsd:integer]
      - [ex:wins, $(wins), xsd:integer]

  constructorResult:
    sources: [[constructor_results.csv~csv]]
    s: ex:constructor-result-$(constructorResultsId)
    po:
      - [a, ex:ConstructorResult]
      - [ex:date, $(date), xsd:dateTime]
      - [ex:race, ex:race-$(raceId)~iri]
      - [ex:constructor, ex:constructor-$(constructorId)~iri]
      - [ex:points, $(points), xsd:double]

  constructorStanding:
    sources: [[constructor_standings.csv~csv]]
    s: ex:constructor-standing-$(constructorStandingsId)
    po:
      - [a, ex:ConstructorStanding]
      - [ex:date, $(date), xsd:dateTime]
      - [ex:race, ex:race-$(raceId)~iri]
      - [ex:constructor, ex:constructor-$(constructorId)~iri]
      - [ex:points, $(points), xsd:double]
      - [ex:position, $(position), xsd:integer]
      - [ex:wins, $(wins), xsd:integer]
