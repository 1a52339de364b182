#!/usr/bin/env python3
"""A scripted model on 127.0.0.1 that streams OpenAI chat completions, OpenAI responses and Anthropic messages.

SCRIPT is a JSON list of turns, read anew for each request:

    {"shell": COMMAND}   {"write": PATH, "text": TEXT}   {"read": PATH}   {"say": TEXT}

A tool turn may add "with": {...}, further arguments in the harness's own terms. A "say" hands back to the user,
whose next prompt gets the turn after it. The server keeps no state: the conversation in a request picks the turn.

LOG gains a JSON line for each request: method, path, auth (the headers that carry keys), turn (the index served,
or null), result (the text of the newest tool result, or null) and instructions (each sentence of the form
"The ... instructions."). The port is printed once the server listens.
"""
import argparse
import http.server
import json
import re
import shlex
import ssl
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]

AUTH_HEADERS = ("authorization", "x-api-key", "proxy-authorization")
SHELL_TOOLS = {"bash", "Bash", "exec_command"}
CODE_TOOL = "exec"  # Codex offers its newer models this instead: JavaScript, from which the other tools are called.
INSTRUCTIONS = re.compile(r"The [a-z' ]+ instructions\.")
CALL_ID = re.compile(r"call_turn(\d+)_")


@dataclass
class Call:
    tool: str
    input: Json | str  # A string goes to a free-form tool.
    id: str = ""


Reply = Call | str


@dataclass
class Conversation:
    """What the three wire formats have in common."""

    script: list[Json]
    tools: set[str] = field(default_factory=set)
    next_turn: int = 0
    result: str | None = None

    def saw_call(self, call_id: str) -> None:
        if match := CALL_ID.match(call_id):
            self.next_turn = int(match[1]) + 1

    def saw_text(self, text: str) -> None:
        # Harnesses also put words of their own in the model's mouth, after an interruption for one.
        if self.next_turn < len(self.script) and self.script[self.next_turn].get("say") == text:
            self.next_turn += 1


def text_of(content: str | list[Json] | None) -> str:
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or [])


def tool_names(holder: Json) -> set[str]:
    names = set()
    for tool in holder.get("tools") or []:
        name = tool.get("function", tool).get("name")
        # Codex's request for a title offers the code tool too, with no shell behind it.
        if name != CODE_TOOL or "### `exec_command`" in tool.get("description", ""):
            names |= {name, *tool_names(tool)}
    return names


def read_conversation(request: Json, script: list[Json]) -> Conversation:
    seen = Conversation(script, tool_names(request))
    for message in request.get("messages") or request.get("input") or []:
        content = message.get("content")
        if message.get("role") == "assistant":
            seen.saw_text(text_of(content))
        elif message.get("role") == "tool":
            seen.result = text_of(content)
        for item in [message, *message.get("tool_calls", []), *(content if isinstance(content, list) else [])]:
            match item.get("type"):
                case "additional_tools":
                    seen.tools |= tool_names(item)
                case "function" | "tool_use":
                    seen.saw_call(item["id"])
                case "function_call" | "custom_tool_call":
                    seen.saw_call(item["call_id"])
                case "tool_result":
                    seen.result = text_of(item.get("content"))
                case "function_call_output" | "custom_tool_call_output":
                    seen.result = text_of(item["output"])
    return seen


def call_for(turn: Json, tools: set[str]) -> Call:
    match turn:
        case {"shell": command} if "exec_command" in tools:
            # Codex answers with partial output once this time is up, and leaves the command running.
            return Call("exec_command", {"cmd": command, "yield_time_ms": 30000})
        case {"shell": command}:
            return Call("Bash" if "Bash" in tools else "bash", {"command": command})
        case {"read": path} if "Read" in tools:
            return Call("Read", {"file_path": path})
        case {"read": path} if "read" in tools:
            return Call("read", {"path": path})
        case {"read": path}:
            return call_for({"shell": f"cat -- {shlex.quote(path)}"}, tools)
        case {"write": path, "text": text} if "Write" in tools:
            return Call("Write", {"file_path": path, "content": text})
        case {"write": path, "text": text} if "write" in tools:
            return Call("write", {"path": path, "content": text})
        case {"write": path, "text": text} if "apply_patch" in tools:
            lines = "".join(f"+{line}\n" for line in text.removesuffix("\n").split("\n"))
            return Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n")
        case {"write": path, "text": text}:
            return call_for({"shell": f"printf %s {shlex.quote(text)} > {shlex.quote(path)}"}, tools)
    raise ValueError(f"not a turn: {turn}")


def as_code(call: Call) -> Call:
    """A command's result is worded as it is when Codex offers the tool directly."""
    code = f"const result = await tools.{call.tool}({json.dumps(call.input)});\n"
    if call.tool != "exec_command":
        return Call(CODE_TOOL, code + "text(result);")
    return Call(CODE_TOOL, code + """text(result.session_id === undefined
        ? `Process exited with code ${result.exit_code ?? 0}` : `Process running with session ID ${result.session_id}`);
        text(`\\nOutput:\\n${result.output}`);""")


def choose_reply(seen: Conversation) -> tuple[int | None, Reply]:
    direct = bool(seen.tools & SHELL_TOOLS)
    if not direct and CODE_TOOL not in seen.tools:
        return None, "Side request."
    if seen.next_turn >= len(seen.script):
        return None, "The script is over."
    turn = seen.script[seen.next_turn]
    if "say" in turn:
        return seen.next_turn, turn["say"]
    call = call_for(turn, seen.tools if direct else {"exec_command", "apply_patch"})
    if isinstance(call.input, dict):
        call.input |= turn.get("with", {})
    if not direct:
        call = as_code(call)
    call.id = f"call_turn{seen.next_turn}_{uuid.uuid4().hex[:12]}"
    return seen.next_turn, call


def event(kind: str, **fields: Any) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def stream_chat(reply: Reply, head: Json) -> Iterator[str]:
    delta: Json = {"role": "assistant"}
    if isinstance(reply, Call):
        function = {"name": reply.tool, "arguments": json.dumps(reply.input)}
        delta["tool_calls"] = [{"index": 0, "id": reply.id, "type": "function", "function": function}]
    else:
        delta["content"] = reply
    finish = "tool_calls" if isinstance(reply, Call) else "stop"
    for choice in ({"delta": delta, "finish_reason": None}, {"delta": {}, "finish_reason": finish}):
        chunk = {**head, "object": "chat.completion.chunk", "choices": [{"index": 0, **choice}]}
        yield f"data: {json.dumps(chunk)}\n\n"
    yield "data: [DONE]\n\n"


def stream_responses(reply: Reply, head: Json) -> Iterator[str]:
    item: Json
    if isinstance(reply, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    elif isinstance(reply.input, str):
        item = {"type": "custom_tool_call", "call_id": reply.id, "name": reply.tool, "input": reply.input}
    else:
        item = {"type": "function_call", "call_id": reply.id, "name": reply.tool, "arguments": json.dumps(reply.input)}
    item["id"] = f"item_{head['id']}"
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    yield event("response.created", response=head)
    yield event("response.output_item.added", output_index=0, item=item)
    yield event("response.output_item.done", output_index=0, item=item)
    yield event("response.completed", response={**head, "status": "completed", "output": [item], "usage": usage})


def stream_messages(reply: Reply, head: Json) -> Iterator[str]:
    block: Json
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": reply.id, "name": reply.tool, "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(reply.input)}, "tool_use"
    else:
        block = {"type": "text", "text": ""}
        delta, stop = {"type": "text_delta", "text": reply}, "end_turn"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {**head, "type": "message", "role": "assistant", "content": [], "usage": usage}
    yield event("message_start", message=message)
    yield event("content_block_start", index=0, content_block=block)
    yield event("content_block_delta", index=0, delta=delta)
    yield event("content_block_stop", index=0)
    yield event("message_delta", delta={"stop_reason": stop}, usage=usage)
    yield event("message_stop")


STREAMS: dict[str, Callable[[Reply, Json], Iterator[str]]] = {
    "completions": stream_chat,
    "responses": stream_responses,
    "messages": stream_messages,
}


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    script: Path
    log: Path
    log_lock = threading.Lock()

    def log_message(self, *_: Any) -> None:
        pass

    def read_body(self) -> bytes:
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def answer(self, status: int, body: str = "", turn: int | None = None, result: str | None = None,
               instructions: Sequence[str] = ()) -> None:
        auth = {name: self.headers[name] for name in AUTH_HEADERS if name in self.headers}
        entry = {"method": self.command, "path": self.path, "auth": auth, "turn": turn, "result": result,
                 "instructions": instructions}
        with self.log_lock, self.log.open("a") as log:
            print(json.dumps(entry), file=log)
        data = body.encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if status == 200 else "text/plain")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self) -> None:
        # 426 makes Codex fall back from a WebSocket at once.
        self.answer(426 if "Upgrade" in self.headers else 404)

    do_HEAD = do_CONNECT = do_GET

    def do_POST(self) -> None:
        body = self.read_body()
        stream = STREAMS.get(self.path.partition("?")[0].rpartition("/")[2])
        if not stream:
            return self.answer(404)
        try:
            request = json.loads(body)
            seen = read_conversation(request, json.loads(self.script.read_text()))
            turn, reply = choose_reply(seen)
        except (OSError, ValueError) as error:
            return self.answer(400, f"scripted model: {error}")
        head = {"id": uuid.uuid4().hex, "model": request.get("model")}
        self.answer(200, "".join(stream(reply, head)), turn, seen.result, INSTRUCTIONS.findall(body.decode()))


def main(handler: type[Handler] = Handler) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("port", metavar="PORT", type=int, help="0 picks a free one")
    parser.add_argument("script", metavar="SCRIPT", type=Path)
    parser.add_argument("log", metavar="LOG", type=Path)
    parser.add_argument("--tls", nargs=2, metavar=("CERT", "KEY"), help="serve HTTPS with these PEM files")
    options = parser.parse_args()
    Handler.script, Handler.log = options.script, options.log
    options.log.touch()
    server = http.server.ThreadingHTTPServer(("127.0.0.1", options.port), handler)
    if options.tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*options.tls)
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
