"""Gets readings from smartctl, the command-line tool of smartmontools.

The JSON that `smartctl --json` prints for one device (an "output") goes in. A `SmartctlReading` comes out, with its
values under the column names that Backblaze's tables use.

Read `reading` first. `machine` runs smartctl, and `documents` splits a file into outputs. `values` extracts an output's
numbers, with `ata_attributes` and `logs`. `clock` dates an output, `raid` recognises virtual disks, and `identity`
works out which drive a reading describes. `imports` translates other tools' histories into outputs.
`ingest.smartctl` puts them together.
"""
