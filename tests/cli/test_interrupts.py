import signal
import subprocess
import sys

# The query never ends, and sends its own process Ctrl+C once it is inside Oxigraph.
PROGRAM = """
import os, signal, threading
from pyoxigraph import Store
from kgdrive.cli import interrupts

signal.signal(signal.SIGINT, signal.default_int_handler)
interrupts._GRACE_SECONDS = 0.1
patterns = " ".join(f"VALUES ?x{n} {{ 1 2 3 4 5 6 7 8 9 }}" for n in range(20))
with interrupts.exit_if_ctrl_c_is_ignored():
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    list(Store().query(f"SELECT (COUNT(*) AS ?n) {{ {patterns} }}"))
"""


def test_ctrl_c_ends_a_query_that_cannot_be_interrupted():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (128 + signal.SIGINT, b"")
