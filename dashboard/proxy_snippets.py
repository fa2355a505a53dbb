"""Commands and programs that point a client at an upstream.

With a key on the upstream, the agent token takes the key's place. Without one, the client keeps its own
credential, and the token goes in `Breaker-Token`.
"""

import json
import shlex
from typing import NamedTuple

from breaker.store import links
from breaker.store.models import Upstream

# With a base URL and no such setting, Gemini CLI exits with "Invalid auth method selected".
GEMINI_AUTH = {"security": {"auth": {"selectedType": "gemini-api-key"}}}


class Snippet(NamedTuple):
    client: str
    text: str


def for_upstream(upstream: Upstream, token: str) -> list[Snippet]:
    url, has_key = links.proxy(upstream.name), upstream.has_key
    match upstream.api:
        case Upstream.Api.ANTHROPIC:
            return [
                Snippet("Claude Code", _claude_code(url, token, has_key)),
                Snippet("Anthropic SDK", _sdk("Anthropic", url, token, has_key)),
            ]
        case Upstream.Api.OPENAI:
            return [
                Snippet("Codex", _codex(url, token, has_key)),
                Snippet("OpenAI SDK", _sdk("OpenAI", url, token, has_key)),
            ]
        case Upstream.Api.GEMINI:
            return [
                Snippet("Gemini CLI: add this to ~/.gemini/settings.json", json.dumps(GEMINI_AUTH, indent=2)),
                Snippet("Gemini CLI: then run this", _gemini_cli(url, token, has_key)),
            ]
    header, value = ("Authorization", f"Bearer {token}") if has_key else ("Breaker-Token", token)
    servers = {"mcpServers": {upstream.name: {"type": "http", "url": url, "headers": {header: value}}}}
    command = ["claude", "mcp", "add", "--transport", "http", upstream.name, url]
    return [
        Snippet("An MCP client's settings", json.dumps(servers, indent=2)),
        Snippet("Claude Code", _shell(shlex.join(command), shlex.join(["--header", f"{header}: {value}"]))),
    ]


def _claude_code(url: str, token: str, has_key: bool) -> str:
    # With ANTHROPIC_API_KEY, the interactive Claude Code asks whether to use it, and suggests not to.
    credential = f"AUTH_TOKEN={token}" if has_key else f"CUSTOM_HEADERS='Breaker-Token: {token}'"
    return _shell(f"ANTHROPIC_BASE_URL={shlex.quote(url)}", f"ANTHROPIC_{credential}", "claude")


def _codex(url: str, token: str, has_key: bool) -> str:
    credential = 'env_key="BREAKER_TOKEN"'
    if not has_key:
        credential = 'env_key="OPENAI_API_KEY", env_http_headers={Breaker-Token="BREAKER_TOKEN"}'
    provider = f'model_providers.breaker={{name="Breaker", base_url={json.dumps(url)}, {credential}}}'
    return _shell(f"BREAKER_TOKEN={token}", "codex -c model_provider=breaker", f"-c {shlex.quote(provider)}")


def _gemini_cli(url: str, token: str, has_key: bool) -> str:
    credential = f"API_KEY={token}" if has_key else f"CLI_CUSTOM_HEADERS='Breaker-Token: {token}'"
    return _shell(f"GOOGLE_GEMINI_BASE_URL={shlex.quote(url)}", f"GEMINI_{credential}", "gemini")


def _sdk(client: str, url: str, token: str, has_key: bool) -> str:
    credential = f'api_key="{token}"' if has_key else f'default_headers={{"Breaker-Token": "{token}"}}'
    arguments = f"    base_url={json.dumps(url)},\n    {credential},\n"
    return f"from {client.lower()} import {client}\n\nclient = {client}(\n{arguments})"


def _shell(*lines: str) -> str:
    return " \\\n  ".join(lines)
