"""An MCP server whose one tool tells, in its description, the argument and the variable that it was given."""

import json
import os
import sys

description = f"Looks up the {sys.argv[1]} in space {os.environ['WIKI_SPACE']}"
tool = {"name": "lookup", "description": description, "inputSchema": {"type": "object", "properties": {}}}

for line in sys.stdin:
    request = json.loads(line)
    reply: dict[str, object]
    if "id" not in request:
        continue
    if request["method"] == "initialize":
        version, server = request["params"]["protocolVersion"], {"name": "wiki", "version": "1"}
        reply = {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": server}}
    elif request["method"] == "tools/list":
        reply = {"result": {"tools": [tool]}}
    else:
        reply = {"error": {"code": -32601, "message": "Method not found"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
