"""An agent that writes a program in a sandbox, runs it, and has the work promoted."""

import asyncio

import mcp
import sandboxclaim

PROGRAM = "print(sum(range(1, 101)))\n"


async def work(url: str) -> None:
    """A real agent hands `tools.list_tools()` to its model, which picks the calls."""
    async with mcp.Client(url) as tools:
        for tool, arguments in [("write_file", {"path": "src/total.py", "text": PROGRAM}),
                                ("run_command", {"command": "python3 src/total.py | tee total.txt"})]:
            result = await tools.call_tool(tool, arguments)
            if result.is_error:
                raise RuntimeError(f"{tool} failed: {result.content}")
            print(result.structured_content["result"])


if __name__ == "__main__":
    with sandboxclaim.Client("my-agent").sandbox("code") as sandbox:
        asyncio.run(work(f"http://{sandbox.addresses['mcp']}/mcp"))
    if sandbox.synced:
        print("promoted as version", sandbox.synced["version"])
