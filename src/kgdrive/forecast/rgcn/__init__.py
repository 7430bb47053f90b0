"""The RGCN that forecasts failure: a timeline goes in, and a calibrated risk for each row comes out.

Read `predictor` first. Its `ensemble` samples rows (`sampler`), puts them on the device as a graph (`inputs`,
`drive_graph`), and trains (`training`, `priors`) a few models (`model`, `terms`) to give a daily hazard, which is then
calibrated. `scoring` runs them without torch. The network and the training loop are in `kgdrive.rgcn`. docs/model.md
explains the design.
"""
