from pathlib import Path

from fleet_helpers import add_table, days_ago, listed

import kgdrive

MAPPING = """
prefixes: {kg: "https://w3id.org/kgdrive#", id: "https://w3id.org/kgdrive/"}
sources: {t: [site.csv~csv]}
mappings:
  drive:
    sources: t
    s: id:drive/$(serial)
    po: [[kg:assetTag, $(tag)], [kg:state, $(state)], [kg:cost, $(cost), xsd:integer]]
  host: {sources: t, s: id:host/nas, po: [[kg:rack, id:rack/$(rack)~iri]]}
  rack: {sources: t, s: id:rack/$(rack), po: [[kg:aisle, $(aisle)]]}
  model: {sources: t, s: id:model/ST4000DM000, po: [[kg:vendorPhone, $(phone)]]}
  ticket: {sources: t, s: id:ticket/$(ticket), po: [[kg:about, id:drive/$(serial)~iri]]}
"""


def test_any_context_of_a_drive_its_model_or_its_place_is_a_column():
    add_table(*[(ago, serial, 0, 0, host) for ago in (1, 0) for serial, host in (("A/1", "nas"), ("B", "other"))])
    Path("site.yml").write_text(MAPPING)
    header = "serial,tag,state,cost,rack,aisle,phone,ticket"
    Path("site.csv").write_text(f"{header}\nA/1,007,leased,9007199254740993,r 1,cold,555,T1\nA/1,=x,,,,,,\n")
    Path("firmware-history.csv").write_text(f"date,serial_number,firmware\n{days_ago(1)},B,F1\n{days_ago(0)},B,F2\n")
    kgdrive.build_kg(context=["site.yml", "firmware-history"], index=False)
    expected = {"asset_tag": "007, =x", "cost": "9007199254740993", "host_rack": "r 1", "host_rack_aisle": "cold"}
    expected |= {"model_vendor_phone": "555", "site": "T1", "site_state": "leased"}
    assert kgdrive.explain("A/1").context == expected
    ranked = listed(output="all.parquet")
    assert ranked.loc["A/1", ranked.attrs["context"]].dropna().astype(str).to_dict() == expected
    assert list(ranked.loc["B", ["firmware", "state"]]) == ["F2", "in service"]
    assert list(listed(today=days_ago(1), search="f1").index) == ["B"]
