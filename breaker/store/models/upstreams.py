from django.db import models
from django.utils import timezone

from breaker.store.models.fleets import Fleet


class Upstream(models.Model):
    """A model provider or an MCP server, which a fleet's agents reach at /proxy/NAME."""

    class Api(models.TextChoices):
        OPENAI = "openai", "OpenAI"
        ANTHROPIC = "anthropic", "Anthropic"
        GEMINI = "gemini", "Gemini"
        MCP = "mcp", "MCP"

    class Tools(models.TextChoices):
        ASK = "ask"
        IGNORE = "ignore"

    fleet = models.ForeignKey(Fleet, models.CASCADE, related_name="upstreams", db_index=False)
    name = models.CharField(max_length=64)
    api = models.CharField(max_length=16, choices=Api)
    url = models.TextField()
    encrypted = models.TextField(blank=True, help_text="The key and the headers. Empty if it has neither.")
    key_id = models.CharField(max_length=16, help_text="Of the audit key that encrypted them.")
    has_key = models.BooleanField()
    header_names = models.JSONField(default=list)
    tools = models.CharField(max_length=16, choices=Tools, default=Tools.ASK)
    passes = models.JSONField(default=list, help_text="Patterns of further paths to let through.")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)
    updated_by = models.CharField(max_length=200)
    first_call_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["fleet", "name"], name="upstream_name")]

    def __str__(self) -> str:
        return self.name
