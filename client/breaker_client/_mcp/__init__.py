"""`breaker-mcp`: asks for each tool call on its way to an MCP server that speaks over stdio."""
