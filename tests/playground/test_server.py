"""The guards of a real server, which the tests start on a free port."""

import http.client
import signal
import socket
import subprocess
from contextlib import ExitStack
from urllib.parse import urlsplit

import psutil
import pytest
from playground.driving import COMMAND, elements, opened, request, served, warning
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from planefold import limits
from planefold.playground.screen import MALFORMED
from planefold.playground.server import MOST_SESSIONS


def get(address, path, **headers):
    link = http.client.HTTPConnection(urlsplit(address).netloc)
    link.request("GET", path, headers=headers)
    response = link.getresponse()
    response.text = response.read().decode()
    link.close()
    return response


def cookie(address):
    return get(address, f"/?{urlsplit(address).query}").getheader("Set-Cookie").split(";")[0]


def live(address, tab, host=None, **changes):
    """A socket to the test's server. `host` changes only the header that names it."""
    own = urlsplit(address)
    host = host or own.netloc
    headers = {"Cookie": cookie(address), "Origin": f"http://{host}"} | changes
    return connect(
        f"ws://{host}/live?tab={tab}",
        sock=socket.create_connection((own.hostname, own.port)),
        additional_headers={name: value for name, value in headers.items() if value},
        max_size=None,
    )


def ask(link, message):
    link.send(message)
    return opened(link.recv(timeout=60))[0]


def epoch(header):
    return next(e for e in elements(header["form"]) if e[0] == "dd")[2]


def test_the_token_is_swapped_for_a_cookie(address):
    token = urlsplit(address).query.removeprefix("token=")
    swap = get(address, f"/?token={token}")
    assert (swap.status, swap.getheader("Location")) == (303, "/")
    assert "HttpOnly" in swap.getheader("Set-Cookie") and token not in swap.getheader("Set-Cookie")
    page = get(address, "/", Cookie=cookie(address))
    assert page.status == 200 and token not in page.text
    assert page.getheader("X-Content-Type-Options") == "nosniff"
    assert "frame-ancestors 'none'" in page.getheader("Content-Security-Policy")


def test_a_wrong_token_host_or_origin_gets_no_page(address):
    good, name = f"/?{urlsplit(address).query}", cookie(address).partition("=")[0]
    refused = [
        get(address, "/"),
        get(address, "/?token="),
        get(address, "/?token=wr%C3%B6ng"),
        get(address, "/", Cookie=f"{name}=wrong"),
        get(address, good, Host="elsewhere.invalid"),
        get(address, good, Host="localhost.elsewhere.invalid"),
        get(address, good, Origin="http://elsewhere.invalid"),
    ]
    assert all(r.status == 403 and not r.getheader("Set-Cookie") for r in refused)
    assert get(address, "/server.py", Cookie=cookie(address)).status == 404


@pytest.mark.parametrize(
    "change",
    [
        {"Cookie": None},
        {"Origin": None},
        {"Origin": "null"},
        {"Origin": "http://elsewhere.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"host": "elsewhere.invalid"},
    ],
)
def test_a_stranger_gets_no_socket_and_the_session_goes_on(address, change):
    with live(address, "guarded") as link:
        ask(link, request(("reset", ""), ("step", "")))
        with pytest.raises(InvalidStatus, match="403"):
            live(address, "guarded", **change)
        assert epoch(ask(link, request(("step", "")))) == "2"


def test_bad_messages_and_large_uploads_are_refused_and_the_session_goes_on(address):
    with live(address, "rough") as link:
        ask(link, request(("step", "")))
        assert warning(ask(link, b"\xff\xff\xff\xff?")) == warning(ask(link, "text")) == MALFORMED
        large = request(("upload/large.csv", "10"), content=bytes(limits.UPLOAD_BYTES + 1))
        assert "the limit here is 100 MB" in warning(ask(link, large))
        with pytest.raises(ConnectionClosed):
            ask(link, large + bytes(1_000_000))
    with live(address, "rough") as link:
        assert epoch(ask(link, request(("open", ""), ("step", "")))) == "2"


def test_tabs_are_apart_and_a_silent_one_is_sent_nothing(address):
    with live(address, "one") as one, live(address, "two") as two:
        assert ask(one, request(("step", ""), ("play", "true")))["playing"]
        assert epoch(ask(two, request(("open", "")))) == "0"
        assert ask(one, request())["playing"]
        one.send(b"")
        with pytest.raises(TimeoutError):
            one.recv(timeout=0.3)


def test_loopback_bounded_sessions_a_busy_port_and_ctrl_c():
    with served("ring", "--hidden", "3") as (process, address), ExitStack() as tabs:
        port = urlsplit(address).port
        listening = [c.laddr for c in psutil.Process(process.pid).net_connections()]
        assert listening == [("127.0.0.1", port)]
        second = subprocess.run([*COMMAND, "--port", str(port)], capture_output=True, text=True)
        assert second.returncode == 2 and "in use" in second.stderr and not second.stdout
        links = [tabs.enter_context(live(address, f"tab{n}")) for n in range(MOST_SESSIONS + 1)]
        with pytest.raises(ConnectionClosed, match="Close one"):
            links[-1].recv(timeout=60)
        assert ask(links[0], request(("open", "")))["link"] == "data=ring&hidden=3"
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
