"""An upstream's key and headers go to the upstream and nowhere else, even if it sends them back."""

import json
import zipfile

from tests.support import free_port
from tests.support.provider import Provider, Say
from tests.support.sessions import Session

KEY, HEADER = "madeup-7f3a9c1e5b2d4068", "madeup-0b8e6d4c2a197531"
MESSAGES = {"model": "gpt-4o", "max_tokens": 9, "messages": [{"role": "user", "content": "Hello."}]}
CALLS = {
    "openai": ("/chat/completions", MESSAGES),
    "anthropic": ("/v1/messages", MESSAGES),
    "gemini": (
        "/v1beta/models/gemini-2.5-pro:generateContent",
        {"contents": [{"parts": [{"text": "Hello."}]}]},
    ),
    "mcp": ("", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "look_up"}}),
}
QUOTED = {"jsonrpc": "2.0", "id": 1, "error": {"code": 401, "message": f"{KEY} and {HEADER} are wrong."}}
ECHOES = (
    Say(status=401, body=QUOTED, headers={"X-Seen": KEY, "X-Project": HEADER}),
    Say(status=307, body=QUOTED, headers={"Location": f"/elsewhere?key={KEY}"}),
    Say(body=QUOTED),
    Say(text=f"My key is {KEY}."),
    Say(body=b"data: %s\n\n" % json.dumps(QUOTED).encode(), headers={"Content-Type": "text/event-stream"}),
)


def test_a_providers_key_is_in_no_answer_log_page_file_backup_or_audit_entry(installation):
    installation.env["BREAKER_LOG_LEVEL"] = "debug"
    with installation as server, Provider() as provider:
        fleet, admin, answers = server.fleet(), server.admin, []
        for api, (path, body) in CALLS.items():
            for url, script in ((provider.url, ECHOES), (f"http://127.0.0.1:{free_port()}", [Say()])):
                settings = {"api": api, "url": url, "key": KEY, "headers": {"X-Project": HEADER}}
                answers.append(admin.put(f"fleets/{fleet.name}/upstreams/{api}", settings).expect(200, 201))
                provider.will(*script)
                answers += [
                    server.request("POST", f"/proxy/{api}{path}", body, token=fleet.token) for _ in script
                ]

        routes = ("audit", "actions", "trips", f"fleets/{fleet.name}/upstreams")
        answers += [admin.get(route).expect(200) for route in routes]
        pages = ["/", "/audit/", "/audit/export.csv", "/audit/export.jsonl"]
        pages += [f"/settings/upstreams/{page}" for page in (f"?fleet={fleet.name}", "2/", "2/edit/")]
        session = Session(admin)
        answers += [
            session.get(page).expect(200) for page in [*pages, f"/agents/detail/?fleet={fleet.name}&name=mcp"]
        ]
        listed = server.cli("upstream", "list").stdout
        server.cli("backup", "backup.zip")

    assert len(provider.received) == len(CALLS) * len(ECHOES)
    assert all(KEY in str(one.headers) and HEADER in str(one.headers) for one in provider.received)
    places = {f"{n}: {one!r}": f"{one.headers}{one.text}".encode() for n, one in enumerate(answers)}
    places |= {str(path): path.read_bytes() for path in server.folder.rglob("*") if path.is_file()}
    with zipfile.ZipFile(server.folder / "backup.zip") as backup:
        places |= {name: backup.read(name) for name in backup.namelist()} | {"list": listed.encode()}
    assert [place for place, data in places.items() if KEY.encode() in data or HEADER.encode() in data] == []
