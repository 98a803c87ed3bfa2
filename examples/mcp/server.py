"""An MCP server for the inside of a sandbox. It checks nothing, because the pod is the boundary."""

import os
import subprocess
from pathlib import Path

from mcp.server import MCPServer

server = MCPServer("sandbox")


@server.tool()
def write_file(path: str, text: str) -> str:
    """Writes a file of the workspace, and makes its folders."""
    file = Path(path)
    file.parent.mkdir(parents=True, exist_ok=True)
    return f"wrote {file.write_bytes(text.encode())} bytes to {path}"


@server.tool()
def run_command(command: str) -> str:
    """Runs a shell command in the workspace for up to ten minutes, and returns its output and exit status."""
    done = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, errors="replace", timeout=600)
    return f"{done.stdout}exit status {done.returncode}"


if __name__ == "__main__":
    os.chdir("/workspace")
    # Stateless, so that a conversation goes on when its pod is replaced.
    server.run("streamable-http", host="0.0.0.0", port=8080, stateless_http=True)
