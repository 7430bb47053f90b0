"""The RGCN that forecasts failure: a timeline goes in, and a calibrated risk for each row comes out.

Read `predictor` first. It samples rows (`sampler`), turns them into small graphs (`inputs`, `batches`), and trains
(`training`, `priors`) a few networks (`network`) to give a daily hazard (`hazard`), which it then calibrates. The
layer itself is in `kgdrive.rgcn`. docs/model.md explains the design.
"""
