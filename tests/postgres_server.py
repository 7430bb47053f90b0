"""The `postgres` fixture: a real PostgreSQL server on loopback, which lives as long as the tests do."""

import itertools
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

PASSWORD = "only-for-these-tests"


@pytest.fixture(scope="session")
def postgres():
    """A function that runs some SQL in a new, empty schema, and returns a URL at which that schema is the default."""
    with running_server() as load:
        yield load


@contextmanager
def running_server():
    installed = [*filter(None, [shutil.which("initdb")]), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    if not installed:
        pytest.skip("PostgreSQL's server is not installed")
    pytest.importorskip("adbc_driver_postgresql", reason="the extra `database` is not installed")
    programs = Path(installed[0]).resolve().parent
    user = None if os.geteuid() else "nobody"  # PostgreSQL refuses to run as root.
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, numbers = f"postgresql://tester:{PASSWORD}@127.0.0.1:{port}/postgres", itertools.count()

    with TemporaryDirectory() as folder:

        def run(program, *arguments, sql=None):
            command = [programs / program, *arguments]
            done = subprocess.run(command, cwd=folder, user=user, input=sql, capture_output=True, encoding="utf-8")
            assert done.returncode == 0, done.stderr

        def load(sql):
            schema = f"test{next(numbers)}"
            script = f"CREATE SCHEMA {schema}; SET search_path = {schema};\n{sql}"
            run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", url, sql=script)
            return f"{url}?options=-csearch_path%3D{schema}"

        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text(PASSWORD)
        run(
            "initdb", "data", "-U", "tester", "--pwfile=password", "--auth=md5", "-E", "UTF8", "--locale=C", "--no-sync"
        )
        options = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off -c timezone=UTC"
        run("pg_ctl", "start", "--wait", "-D", "data", "-l", "log", "-o", options)
        try:
            yield load
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "immediate")
