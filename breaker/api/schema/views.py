"""The document and its page. They hold no secret and touch no database, so they need no token."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from breaker.api.errors import read_only
from breaker.api.schema.document import document
from breaker.engine.policy.file.schema import json_schema


@read_only
def schema(request: HttpRequest) -> HttpResponse:
    return JsonResponse(document(), json_dumps_params={"indent": 1})


@read_only
def policy_schema(request: HttpRequest) -> HttpResponse:
    return JsonResponse(json_schema(), json_dumps_params={"indent": 1})


@read_only
def docs(request: HttpRequest) -> HttpResponse:
    return HttpResponse(render_to_string("api/docs.html"))
