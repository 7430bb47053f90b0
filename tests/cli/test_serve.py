import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import httpx
import psutil
from helpers import write_csv

import kgdrive

TOKEN = "0123456789abcdef"
RUNAWAY = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l }"


def test_it_serves_with_a_token_and_stops_cleanly_amid_a_query():
    kgdrive.build_kg(write_csv(Path("a.csv"), *(f"2018-01-01,D{number},M,0,0" for number in range(50))))
    Path("token").write_text(f"{TOKEN}\n")
    command = [sys.executable, "-m", "kgdrive", "serve", "--port", "0", "--token-file", "token", "--stale-days", "9"]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as server, ThreadPoolExecutor() as pool:
        try:
            url = next(found[0] for line in server.stderr if (found := re.search(r"http://127\.0\.0\.1:\d+", line)))
            client = httpx.Client(base_url=url, auth=("", TOKEN), timeout=120, trust_env=False)
            assert [client.get("/sparql?query=ASK{}", auth=("", word)).status_code for word in ("", TOKEN)] == [
                401,
                200,
            ]
            (worker,) = server.children()
            idle = worker.cpu_times().user
            runaway = pool.submit(client.post, "/sparql", data={"query": RUNAWAY})
            while worker.cpu_times().user < idle + 0.2:
                assert not wait([runaway], 0.02).done
        finally:
            server.terminate()
        assert (server.stderr.read(), runaway.result().status_code, worker.is_running()) == ("", 500, False)
