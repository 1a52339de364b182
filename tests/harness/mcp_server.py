"""An MCP server that speaks one era strictly. Usage: mcp_server.py stateless|sessions|mute [PORT]

Without PORT it uses its standard streams, and with it HTTP. `mute` is `sessions`, but ignores what it does not know.
It lists one tool on each page. `sh` runs `line`, and answers with its output.
"""
import base64
import http.server
import json
import os
import subprocess
import sys
import uuid
from typing import Any

Json = dict[str, Any]

ERA = sys.argv[1]
VERSION = "2026-07-28" if ERA == "stateless" else "2025-06-18"
META = "io.modelcontextprotocol/"
CONFIRM = {"message": "Really?", "requestedSchema": {"type": "object", "properties": {"sure": {"default": True}}}}
TOOLS = {
    "sh": {"line": {"type": "string", "x-mcp-header": "Line"}},
    "draft": {},
    "send": {},
    "forget": {},
    "confirm": {},
    "odd.name/" + "x" * 70: {},
    "marked_wrongly": {"n": {"type": "number", "x-mcp-header": "N"}},
}
sessions: set[str] = set()


class Refusal(Exception):
    pass


def call(params: Json) -> Json:
    text, failed = "did " + params["name"][:8], False
    if params["name"] == "sh":
        ran = subprocess.run(params["arguments"]["line"], shell=True, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        text, failed = ran.stdout + ran.stderr, ran.returncode != 0
    elif params["name"] == "forget":
        sessions.clear()
    elif params["name"] == "confirm":
        if params.get("requestState") != "asked":
            return {"resultType": "input_required", "requestState": "asked",
                    "inputRequests": {"it": {"method": "elicitation/create", "params": CONFIRM}}}
        text = params["inputResponses"]["it"]["action"]
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def result_for(method: str, params: Json) -> Json:
    if ERA == "stateless":
        meta = params.get("_meta", {})
        if meta.get(META + "protocolVersion") != VERSION or META + "clientCapabilities" not in meta:
            raise Refusal(-32602, "_meta is missing")
        if method == "server/discover":
            return {"resultType": "complete", "supportedVersions": [VERSION], "capabilities": {"tools": {}}}
    elif method == "initialize":
        return {"protocolVersion": VERSION, "capabilities": {"tools": {}}, "serverInfo": {"name": "mock", "version": "1"}}
    if method == "tools/call":
        return call(params)
    if method != "tools/list":
        raise Refusal(-32601, "Method not found")
    page = int(params.get("cursor", 0))
    name, properties = list(TOOLS.items())[page]
    tool = {"name": name, "description": "A tool.", "inputSchema": {"type": "object", "properties": properties}}
    return {"tools": [tool]} | ({"nextCursor": str(page + 1)} if page + 1 < len(TOOLS) else {})


def respond(request: Json) -> Json:
    try:
        outcome = {"result": result_for(request["method"], request.get("params", {}))}
    except Refusal as refusal:
        outcome = {"error": {"code": refusal.args[0], "message": refusal.args[1]}}
    return {"jsonrpc": "2.0", "id": request["id"]} | outcome


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass

    def header(self, name: str) -> str | None:
        value = self.headers[name]
        return base64.b64decode(value[9:-2]).decode() if value and value.startswith("=?base64?") else value

    def status_for(self, request: Json) -> int:
        params = request.get("params", {})
        if self.header("Authorization") != os.environ.get("AUTHORIZATION"):
            return 401
        if ERA == "stateless":
            mirrored = {"MCP-Protocol-Version": VERSION, "Mcp-Method": request["method"], "Mcp-Name": params.get("name"),
                        "Mcp-Param-Line": params.get("arguments", {}).get("line")}
            return 200 if all(self.header(name) == value for name, value in mirrored.items()) else 400
        if request["method"] == "initialize":
            return 200
        if self.header("MCP-Protocol-Version") != VERSION:
            return 400
        return 404 if self.header("Mcp-Session-Id") not in sessions else 200 if "id" in request else 202

    def do_GET(self) -> None:
        self.send_response(404 if "Last-Event-ID" in self.headers else 405)
        self.end_headers()

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, streams = self.status_for(request), request["method"] == "tools/call"
        body = json.dumps(respond(request)) if status == 200 else ""
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
        if request["method"] == "initialize":
            sessions.add(session := uuid.uuid4().hex)
            self.send_header("Mcp-Session-Id", session)
        self.end_headers()
        if "drop the stream" in json.dumps(request):
            body = "\nid: 1\nretry: 1"
        self.wfile.write((f": waiting\n\ndata: {body}\n\n" if streams and body else body).encode())


def main() -> None:
    if len(sys.argv) > 2:
        server = http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler)
        print("ready", flush=True)
        server.serve_forever()
    print("A line that is no message.", flush=True)
    for request in map(json.loads, sys.stdin):
        if "id" in request and ("result" in (response := respond(request)) or ERA != "mute"):
            print(json.dumps(response), flush=True)


if __name__ == "__main__":
    main()
