import re

import pytest
from helpers import ROOT, write_csv
from rdflib import OWL, RDF, RDFS, SKOS, Graph, Namespace, URIRef

import kgdrive
from kgdrive.ingest.drive_mapping import load_mapping, shipped_mappings
from kgdrive.sources.attributes import ERROR_COUNTERS
from kgdrive.sources.readings import is_smart

KG = Namespace("https://w3id.org/kgdrive#")
ONTOLOGY = Graph().parse(ROOT / "ontology/kgdrive.ttl")
EVERYTHING = Graph().parse(data="".join(path.read_text() for path in ROOT.glob("ontology/*.ttl")))


def names_in(*paths):
    return {KG[name] for path in paths for name in re.findall(r"\bkg:(\w+)", path.read_text())}


def test_every_name_in_a_mapping_or_query_is_described():
    used = names_in(*shipped_mappings().values(), *ROOT.glob("src/kgdrive/sparql/queries/*.rq"))
    assert len(used) > 190
    for name in used:
        assert EVERYTHING.value(name, RDF.type) and EVERYTHING.value(name, RDFS.label), name
        if number := re.search(r"#smart(\d+)", name):
            attribute = ONTOLOGY.value(name, KG.attribute)
            assert ONTOLOGY.value(attribute, SKOS.notation).value == int(number[1])
            assert ONTOLOGY.value(attribute, SKOS.prefLabel) and ONTOLOGY.value(attribute, SKOS.definition)
        else:
            assert EVERYTHING.value(name, RDFS.comment), name


def test_every_property_that_is_described_is_mapped():
    described = {s for kind in (OWL.DatatypeProperty, OWL.ObjectProperty) for s in ONTOLOGY.subjects(RDF.type, kind)}
    abstract = set(ONTOLOGY.objects(None, RDFS.subPropertyOf))
    assert described - abstract <= names_in(*ROOT.glob("mappings/**/*.yml"))


def test_the_error_counters_are_the_models():
    numbers = {ONTOLOGY.value(s, SKOS.notation).value for s in ONTOLOGY.subjects(RDF.type, KG.ErrorCounter)}
    assert {f"smart{number}" for number in numbers} == set(ERROR_COUNTERS)


@pytest.mark.parametrize(
    ("name", "attributes"),
    [
        ("paper", {5, 10, 187, 188, 189, 190, 197, 198, 199}),
        ("default", {5, 10, 187, 188, 189, 190, 197, 198, 199, 1, 9, 193, 194, 196}),
    ],
)
def test_the_mappings_have_their_attributes(name, attributes):
    assert {int(column.split("_")[1]) for column in load_mapping(name).columns if "_raw" in column} == attributes


def test_mapped_triples_fit_their_domains_and_ranges(tmp_path):
    smart = sorted(column for column in load_mapping("full").columns if re.search("_(raw|normalized)", column))
    others = sorted(load_mapping("full").columns - {"date", "model", *filter(is_smart, load_mapping("full").columns)})
    header = ",".join(["date,model", *others, *smart])
    row = ",".join(["2018-01-01,ST1", *["1"] * len(others), *[str(2**40)] * len(smart)])
    kgdrive.build_kg(write_csv(tmp_path / "a.csv", row, header=header), mapping="full")
    triples = kgdrive.query("CONSTRUCT WHERE { ?s ?p ?o }").stream()
    graph = Graph().parse(data="".join(f"{s} {p} {o} .\n" for s, p, o in triples), format="nt")
    ours = [triple for triple in graph if triple[1].startswith(KG)]
    assert {p for _, p, _ in ours} == {n for n in names_in(ROOT / "mappings/full.yml") if n[len(KG)].islower()}
    for subject, predicate, value in ours:
        family = list(ONTOLOGY.transitive_objects(predicate, RDFS.subPropertyOf))
        domains, (range_,) = ({o for p in family for o in ONTOLOGY.objects(p, k)} for k in (RDFS.domain, RDFS.range))
        assert all((subject, RDF.type, domain) in graph for domain in domains)
        if isinstance(value, URIRef):
            assert range_ in (graph.value(value, RDF.type), ONTOLOGY.value(value, RDF.type))
        else:
            assert str(value.datatype or "http://www.w3.org/2001/XMLSchema#string") == str(range_)
