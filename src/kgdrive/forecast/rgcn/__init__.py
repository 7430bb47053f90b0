"""The RGCN that forecasts failure: a timeline goes in, and a calibrated risk for each row comes out.

Read `predictor` first. It samples rows (`sampler`), puts them on the device as a graph (`inputs`, `drive_graph`), and
trains (`training`, `priors`) a few models (`model`) to give a daily hazard, which it then calibrates. The network and
the training loop are in `kgdrive.rgcn`. docs/model.md explains the design.
"""
