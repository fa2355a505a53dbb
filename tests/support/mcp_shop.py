"""An MCP server made with the real SDK. Run as a program, it uses stdio. A file lists what it did."""

import asyncio
import os
import socket
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError


def shop(journal):
    server = MCPServer("shop", log_level="CRITICAL")

    def note(line):
        with journal.open("a") as file:
            print(line, file=file)

    @server.tool()
    def refund(amount: float | str, customer: str = "acme") -> str:
        note(f"refunded {amount}")
        return f"Refunded {amount} to {customer}."

    @server.tool()
    async def slow_refund(amount: int) -> str:
        note("began")
        try:
            await asyncio.Event().wait()
        finally:
            note("cancelled")

    @server.tool()
    def look_up(order: int) -> str:
        raise ToolError("There is no such order.")

    @server.tool()
    def variable(name: str) -> str:
        return os.environ.get(name, "unset")

    return server


@contextmanager
def served(app):
    """Gives the endpoint's URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            server.should_exit = True
            thread.join()


if __name__ == "__main__":
    shop(Path(sys.argv[1])).run()
