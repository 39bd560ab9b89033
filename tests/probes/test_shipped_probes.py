import os
import socket
import ssl
import subprocess
import threading
from base64 import b64decode
from contextlib import contextmanager, suppress
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from covey.errors import CoveyError
from covey.probes import files, imap, url
from covey.shipped import shipped


def test_files_count_by_name_and_content(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "zapisy/z\u0307"
    folder.mkdir(parents=True)
    assert files.signature("zapisy") == ""
    (folder / "a.md").write_text("one")
    first = files.signature("zapisy")
    os.utime(folder / "a.md", (1, 1))
    (folder / ".a.md.swp").touch()
    assert first and {files.signature(each) for each in ("zapisy/", "**/*.md", "zapisy/ż")} == {first}
    (folder / "a.md").write_text("two")
    second = files.signature("zapisy")
    (folder / "a.md").rename(folder / "b.md")
    assert len({first, second, files.signature("zapisy")}) == 3


def test_an_address_counts_by_its_body(tmp_path):
    page = tmp_path / "feed/index.html"
    page.parent.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/feed"  # it redirects to feed/
        seen = []
        for text in ("one", "one", "two"):
            page.write_text(text)
            seen.append(url.signature(address))
        with pytest.raises(CoveyError, match="404"):
            url.signature(f"{address}/gone")
        server.shutdown()
    assert seen[0] == seen[1] != seen[2]


@contextmanager
def mail_server(folder, unseen):
    """One IMAP connection over TLS. Yields the lines that it was sent."""
    key = folder / "key.pem"
    certificate = folder / "cert.pem"
    heard = []
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=mail"
    more = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *more], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    answers = {
        "CAPABILITY": "* CAPABILITY IMAP4rev1 AUTH=PLAIN",
        "EXAMINE": "* 9 EXISTS\r\n* OK [UIDVALIDITY 77] valid",
        "UID": f"* SEARCH {unseen}".strip(),
        "LOGOUT": "* BYE",
    }

    def serve():
        with suppress(OSError), context.wrap_socket(listener.accept()[0], server_side=True) as peer:
            peer.sendall(b"* OK ready\r\n")
            lines = peer.makefile()
            for line in lines:
                tag, command, *_ = line.split()
                heard.append(line.strip().partition(" ")[2])
                if command == "AUTHENTICATE":
                    peer.sendall(b"+ \r\n")
                    heard.append(b64decode(next(lines)).decode())
                peer.sendall(f"{answers.get(command, '* OK')}\r\n{tag} OK done\r\n".encode())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        os.environ.update({imap.HOST: "127.0.0.1", imap.PORT: str(listener.getsockname()[1])})
        os.environ.update({imap.USER: "desk", imap.PASSWORD: "hasło", "SSL_CERT_FILE": str(certificate)})
        yield heard


@pytest.mark.parametrize(("unseen", "signature"), [("", ""), ("4 12 9", "77 12")])
def test_unread_mail_is_found_without_reading_it(tmp_path, unseen, signature):
    with mail_server(tmp_path, unseen) as heard:
        assert imap.signature("Entwürfe&Co") == signature
    assert heard[2:5] == ["\0desk\0hasło", 'EXAMINE "Entw&APw-rfe&-Co"', "UID SEARCH UNSEEN"]


def test_an_untrusted_mail_server_never_gets_the_password(tmp_path):
    with mail_server(tmp_path, "1") as heard, pytest.raises(ssl.SSLCertVerificationError):
        del os.environ["SSL_CERT_FILE"]
        imap.signature("")
    assert heard == []


@pytest.mark.parametrize(
    ("probe", "code", "said"),
    [("files covey", 0, ""), ("files nothing", 1, ""), ("url", 2, "No web address"), ("email", 2, imap.PASSWORD)],
)
def test_the_scripts_run_by_hand_and_never_the_workspace_s_modules(tmp_path, probe, code, said):
    (tmp_path / "covey").mkdir()
    (tmp_path / "covey/__init__.py").write_text("raise SystemExit(9)")
    name, *arguments = probe.split()
    done = subprocess.run([shipped("scripts") / "probes" / name, *arguments], cwd=tmp_path, capture_output=True)
    assert (done.returncode, bool(done.stdout.strip())) == (code, code == 0)
    assert said in done.stderr.decode()
