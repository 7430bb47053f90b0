from helpers import day, simulated_frame


def test_the_fleet_has_silent_failures_harmless_errors_and_retirements(fleet):
    last = fleet.groupby("serial_number").last()
    errors = last[["smart_5_raw", "smart_187_raw", "smart_197_raw"]].sum(axis=1) > 0
    failed = last["failure"] == 1
    assert (failed & errors).sum() > (failed & ~errors).sum() > 0
    assert (~failed & errors).sum() > 10
    assert (~failed & (last["date"] < day(90))).sum() > 10
    assert fleet["failure"].sum() == failed.sum()
    assert fleet["model"].str.startswith("SIMULATED").all()


def test_the_seed_decides_the_fleet():
    assert simulated_frame(50, 9, seed=3).equals(simulated_frame(50, 9, seed=3))
    assert not simulated_frame(50, 9, seed=3).equals(simulated_frame(50, 9, seed=4))
