"""Every receiver here is a server of the tests' own, on loopback."""

import json
import logging
import socket
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from fleet_helpers import add_table, asleep, build, days_ago, disk
from typer.testing import CliRunner

import kgdrive
from kgdrive.cli.commands import app

SECRET = "hunter2secret"


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if is_up := self.server.accepts > 0:
            self.server.accepts -= 1
            self.server.got.append(message)
        self.send_response(200 if is_up else 503)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def receiver(monkeypatch):
    """Starts a webhook. It has a `url`, the messages that it `got`, and the number that it still `accepts`."""
    monkeypatch.setenv("no_proxy", "*")
    with ExitStack() as stack:

        def start():
            server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Hook))
            server.got, server.accepts = [], 1000
            server.url = f"json://me:{SECRET}@127.0.0.1:{server.server_port}/{SECRET}"
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            stack.callback(server.shutdown)
            return server

        yield start


def titles(server):
    return [message["title"].removeprefix("kgdrive: ") for message in server.got]


def test_sixty_days_give_one_notice_for_each_change_and_no_others(receiver, monkeypatch):
    def calls(day):
        ago = 59 - day
        yield disk("SOUND", "sda", ago)
        yield disk("DEGRADING", "sdb", ago, pending=max(day - 9, 0), passed=day < 45, rotation=0)
        yield disk("OLD" if day < 20 else "NEW", "sdc", ago)
        yield disk("KNOWN", "sdd", ago, pending=0 if day < 5 else 1 if day < 50 else 2, rotation=0)
        yield asleep("sde", ago) if day % 7 == 3 or 30 <= day <= 32 else disk("SLEEPY", "sde", ago)

    steady, flaky = receiver(), receiver()
    build(*(each for day in range(7) for each in calls(day)))
    with monkeypatch.context() as then:
        then.setattr("kgdrive.fleet.acknowledge.current_day", lambda: days_ago(53))
        kgdrive.acknowledge("KNOWN")
    build(*(each for day in range(7, 60) for each in calls(day)))
    for day in (0, 3, 5, 6, 10, 11, 19, 20, 21, 31, 32, 33, 44, 45, 49, 50, 59):  # Running on every day takes too long.
        flaky.accepts = 0 if day in (10, 32) else 1000
        deliveries = kgdrive.notify(steady.url, flaky.url, today=days_ago(59 - day))
        assert [each.waiting for each in deliveries] == [0, day in (10, 32)]
    kgdrive.notify(steady.url, flaky.url)
    assert titles(steady) == [
        "new alarm: KNOWN (watch)",
        "new alarm: DEGRADING (watch)",
        "gone: OLD",
        "came: NEW",
        "silent: SLEEPY",
        "back: SLEEPY",
        "worse: DEGRADING (replace)",
        "worse: KNOWN (watch)",
    ]
    days = [5, 10, 20, 20, 32, 33, 45, 50]
    assert [message["message"][:10] for message in steady.got] == [str(days_ago(59 - day)) for day in days]
    assert flaky.got == steady.got


def test_a_run_that_fails_halfway_sends_the_rest_later_and_keeps_its_secrets(receiver, caplog):
    caplog.set_level(logging.DEBUG)
    add_table(*[(0, serial, 0, 900, "nas") for serial in ("A", "B", "<C>")], (0, "OK", 0, 0, "nas"))
    hook = receiver()
    hook.accepts = 1
    Path("urls").write_text(f"# the team\n\n{hook.url}\n")
    failed = CliRunner().invoke(app, ["notify", hook.url, "--url-file", "urls"])
    assert failed.exit_code == 1
    assert failed.output == "URL 1 (JSON): sending failed (status 503). 2 changes will be tried again.\n"
    hook.accepts = 1000
    for expected in ("sent 2 changes", "nothing new"):
        done = CliRunner().invoke(app, ["notify", "--url-file", "urls"])
        assert (done.exit_code, done.output) == (0, f"line 3 of urls (JSON): {expected}.\n")
    assert [title.split()[2] for title in titles(hook)] == ["<C>", "A", "B"]
    assert "900 pending sectors" in hook.got[1]["message"] and "nas" in hook.got[1]["message"]
    files = [path for path in Path("kgdrive-data").rglob("*") if path.is_file()]
    assert SECRET not in caplog.text and not [path for path in files if SECRET.encode() in path.read_bytes()]

    with pytest.raises(kgdrive.KgdriveError, match="sent already"):
        add_table((1, "A", 0, 900, "nas"))
        kgdrive.notify(hook.url, today=days_ago(1))


def test_a_test_needs_no_workspace_and_names_a_closed_port(receiver):
    hook = receiver()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = CliRunner().invoke(app, ["notify", "--test", f"json://127.0.0.1:{closed.getsockname()[1]}", hook.url])
    assert done.output == "URL 1 (JSON): the test failed (connection error).\nURL 2 (JSON): the test was sent.\n"
    assert (done.exit_code, titles(hook), list(Path().iterdir())) == (1, ["test"], [])


def test_a_bad_url_stops_all_sending_and_is_not_shown(receiver, caplog):
    caplog.set_level(logging.DEBUG)
    hook = receiver()
    for urls, file, problem in [
        ([hook.url, f"nosuch://{SECRET}"], None, "cannot use URL 2"),
        ([SECRET], None, "cannot use URL 1"),
        ([], hook.url, "takes a file"),
        ([], None, "at least one URL"),
    ]:
        with pytest.raises(kgdrive.KgdriveError, match=problem) as error:
            kgdrive.notify(*urls, url_file=file, test=True)
        assert SECRET not in f"{error.value}{caplog.text}" and not hook.got


@pytest.mark.parametrize("between", [" ", ",", ", "])
def test_two_urls_given_as_one_are_refused(receiver, between):
    first, second = receiver(), receiver()
    with pytest.raises(kgdrive.KgdriveError, match="URL 1 holds several URLs") as raised:
        kgdrive.notify(first.url + between + second.url, test=True)
    assert SECRET not in str(raised.value) and not first.got


def test_a_drive_that_got_an_alarm_and_went_between_two_runs_is_sent_with_that_alarm(receiver):
    hook, others = receiver(), [f"OTHER{number},M,0,0,0" for number in range(3)]
    rows = [f"{days_ago(ago)},{row}" for ago in range(7) for row in others]
    rows += [f"{days_ago(6)},DYING,M,0,0,0", f"{days_ago(5)},DYING,M,0,900,800"]
    Path("a.csv").write_text("\n".join(["date,serial_number,model,failure,smart_5_raw,smart_197_raw", *rows]))
    kgdrive.build_kg("a.csv", index=False)
    for ago in (6, 0, 0):
        kgdrive.notify(hook.url, today=days_ago(ago))
    assert titles(hook) == ["gone: DYING"]
    assert "gone, was replace. Reason: 800 pending sectors" in hook.got[0]["message"]
