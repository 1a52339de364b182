"""Takes OTLP logs over HTTP, and appends each record to a file. It answers 503 while the file DOWN exists.

Usage: mock_collector.py FILE DOWN. It listens on port 4318. tests/release/collector uses the real one.
"""
import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if len(body) > 1 << 20:  # As nginx does by default.
            self.send_error(413)
            return
        request = json.loads(body)
        is_wrong = self.path != "/v1/logs" or self.headers["Content-Type"] != "application/json"
        is_down = is_wrong or Path(sys.argv[2]).exists()
        if not is_down:
            with open(sys.argv[1], "a", encoding="ascii") as log:
                for record in request["resourceLogs"][0]["scopeLogs"][0]["logRecords"]:
                    fields = {entry["key"]: next(iter(entry["value"].values())) for entry in record["attributes"]}
                    fields |= {"body": record["body"]["stringValue"], "key": self.headers["X-Key"]}
                    print(json.dumps(fields), file=log)
        self.send_response(503 if is_down else 200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


server = HTTPServer(("127.0.0.1", 4318), Handler)
print("ready", flush=True)
server.serve_forever()
