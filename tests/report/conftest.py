import pandas as pd
import pytest


@pytest.fixture
def ranked():
    """Three drives as `predict` returns them. The one to replace has no risk."""
    frame = pd.DataFrame(
        {
            "date": pd.to_datetime(["2018-01-02"] * 3),
            "serial_number": ["A", "B|1", "C"],
            "model": ["M", None, "M"],
            "risk": [0.25, None, 0.0001],
            "verdict": ["watch", "replace", "ok"],
            "reason": ["8 pending sectors", "worn out", ""],
        }
    )
    frame.attrs = {"day": "2018-01-02", "horizon": 30, "is_probability": True, "simulated": False}
    frame.attrs |= {"today": "2018-01-02", "notes": [], "notices": [], "states": {"silent": 0, "gone": 0}}
    frame.attrs |= {"is_collecting": True, "context": [], "groups": []}
    return frame
