"""report.html in Firefox, driven over its Marionette port, as Playwright needs a patched build."""

import base64
import itertools
import json
import shutil
import socket
import subprocess
import time

import pytest
from page_checks import OVERFLOWING, assert_prints_whole

PATIENCE = 180  # s


@pytest.fixture
def firefox(tmp_path):
    """A function that sends one WebDriver command, and returns its value."""
    if not (program := shutil.which("firefox-esr")):
        pytest.skip("firefox-esr is not on PATH")
    (tmp_path / "user.js").write_text('user_pref("marionette.port", 0);')
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", tmp_path]
    with subprocess.Popen(command, env={"HOME": tmp_path}, stdout=subprocess.DEVNULL) as process:
        try:
            port, deadline = tmp_path / "MarionetteActivePort", time.monotonic() + PATIENCE
            while not (port.exists() and port.read_text()):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), PATIENCE) as link:
                yield _commands(link)
        finally:
            process.terminate()


def _commands(link):
    """Each message is its length, a colon, and JSON."""
    stream, numbers = link.makefile("rb"), itertools.count()

    def receive():
        length = b"".join(itertools.takewhile(bytes.isdigit, iter(lambda: stream.read(1), b"")))
        return json.loads(stream.read(int(length)))

    def send(name, **arguments):
        message = json.dumps([0, next(numbers), f"WebDriver:{name}", arguments]).encode()
        link.sendall(b"%d:%s" % (len(message), message))
        _, _, error, result = receive()
        assert not error
        return result.get("value") if isinstance(result, dict) else result

    receive()  # the greeting
    send("NewSession", timeouts={"script": 1000 * PATIENCE})
    return send


def test_the_report_draws_zooms_fits_and_prints(firefox, crowded, tmp_path):
    def value(expression):
        return firefox("ExecuteScript", script=f"return {expression}")

    def wait(condition):
        script = f"const poll = () => ({condition} ? arguments[0]() : setTimeout(poll, 50)); poll()"
        firefox("ExecuteAsyncScript", script=script)

    timeline = "document.getElementById('timeline')"
    firefox("SetWindowRect", width=1366, height=768)
    firefox("Navigate", url=(crowded / "report.html").as_uri())
    wait("document.body.dataset.drawn")
    assert value("innerWidth") > 1300
    assert value(OVERFLOWING) == []

    value("document.querySelector('[data-next=interruptions]').click()")
    (span,) = json.loads((crowded / "summary.json").read_text())["verdict"]["withheld"]
    assert span["reason"] in value("document.getElementById('now').textContent")
    value(f"{timeline}.scrollIntoView()")
    scroll = {"type": "scroll", "x": 400, "y": 200, "deltaX": 0, "deltaY": -400}
    firefox("PerformActions", actions=[{"type": "wheel", "id": "wheel", "actions": [scroll]}])
    wait(f"{timeline}.layout.xaxis.range.reduce((start, end) => end - start) < 15")

    firefox("SetWindowRect", width=500, height=768)  # the narrowest that it allows
    wait(f"innerWidth <= 500 && {timeline}.querySelector('svg').clientWidth < 500")
    assert value(OVERFLOWING) == []
    firefox("SetWindowRect", width=1366, height=768)
    assert_prints_whole(base64.b64decode(firefox("Print")), tmp_path)
