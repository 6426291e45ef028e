"""`lumen mcp`."""

from typing import Annotated

import typer

from lumen_pipeline.cli.options import HomeOption

app = typer.Typer()


@app.command()
def mcp(
    http: Annotated[bool, typer.Option("--http", help="Serve on 127.0.0.1 with a token, not on stdio.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port for --http. 0 takes a free one.")] = 8765,
    read_only: Annotated[bool, typer.Option("--read-only", help="Offer only the tools that read.")] = False,
    root: HomeOption = None,
) -> None:
    """Serve the memory to agents over the Model Context Protocol."""
    from lumen_pipeline.mcp.server import make_server
    from lumen_pipeline.query import Memory

    memory = Memory(root)
    server = make_server(memory, read_only)
    if http:
        from lumen_pipeline.mcp.server import serve_http

        serve_http(server, memory.home, port)
    else:
        server.run("stdio")
