"""Translates the histories that other tools keep into smartctl's JSON, so that all sources share one vocabulary.

Read `formats` first: it recognises a file, and picks its reader. `text` reads smartctl's plain reports, with the other
`text_` modules. `smartd` reads attribute logs, `ceph` reads Ceph's health metrics, and `exporter` reads the metrics of
smartctl_exporter, which `series` parses. A reader leaves out every value that its source does not state.
"""
