"""What every route shares. `operation` states a method's contract once, for the checks and the schema."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn, TypeVar

from django.http import HttpResponseBase
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from breaker.api.errors import NotAllowed
from breaker.api.fields import Input, Query
from breaker.engine.errors import Invalid, Unauthorized
from breaker.engine.parsing import decode_json
from breaker.engine.wording import echo, listed, quoted
from breaker.store.accounts.access import Access
from breaker.store.models import Scope

Handler = TypeVar("Handler", bound=Callable[..., Any])

_BLANK = b" \t\r\n\x00\xef\xbb\xbf\xff\xfe"  # white space and byte-order marks, in any encoding


class Operation(NamedTuple):
    scope: Scope | None
    query: type[Query]
    body: type[Input] | None


def operation(
    name: str,
    scope: Scope | None,
    answers: Mapping[Any, Any],
    *,
    query: type[Query] = Query,
    body: type[Input] | None = None,
    headers: Sequence[OpenApiParameter] = (),
) -> Callable[[Handler], Handler]:
    """Declare a handler: its id in the schema, the scope that it needs, and what it takes and answers.

    The errors that any route may give are added to `answers`. The docstring's first line is the summary.
    """

    def declare(handler: Handler) -> Handler:
        handler.operation = Operation(scope, query, body)  # type: ignore[attr-defined]
        describe = extend_schema(name, [query, *headers], request=body, responses=dict(answers))
        return describe(handler)

    return declare


class Endpoint(APIView):
    """By the time that a handler runs, `query` and `body` are valid, and the caller has its scope.

    They have it in the fleet of `found` and in any fleet that the input names. A handler that lists
    narrows its rows with `caller.filter`.
    """

    caller: Access
    scope: Scope
    found: Any
    query: dict[str, Any]
    body: dict[str, Any]

    http_method_names = ["get", "head", "post", "put", "patch", "delete"]

    def dispatch(self, *args: Any, **kwargs: Any) -> HttpResponseBase:
        """DRF leaves the answer in reference cycles, where large ones pile up until a full collection."""
        response = super().dispatch(*args, **kwargs)
        del self.response
        if isinstance(response, Response):
            response.render()
            response.renderer_context.clear()  # type: ignore[attr-defined]
        return response

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        method = str(request.method).lower()
        if method not in self.http_method_names or not hasattr(self, method):
            self.http_method_not_allowed(request)
        declared: Operation = getattr(self, method).operation
        if not isinstance(request.auth, Access):
            raise Unauthorized('Log in, or send a personal token as "Authorization: Bearer TOKEN".')
        self.caller = request.auth
        self.scope = declared.scope or Scope.READ
        if declared.scope and self.caller.sees_every_fleet:
            self.caller.require_anywhere(self.scope)  # others are first told that there is no such thing
        self.found = self.find(**kwargs)
        self.query = self._validated(declared.query, _parameters(request, declared.query))
        self.body = self._validated(declared.body, _json_object(request.body)) if declared.body else {}
        if declared.scope:
            self.caller.require_anywhere(self.scope)

    def find(self, *args: Any, **path: Any) -> Any:
        """A route with parameters looks up what they name here, with `caller` and `scope`."""
        return None

    def _validated(self, form: type[Input], data: dict[str, Any]) -> dict[str, Any]:
        return dict(form(context={"caller": self.caller, "scope": self.scope}).run_validation(data))

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """JSON, whatever Accept says."""
        return JSONRenderer(), JSONRenderer.media_type

    def http_method_not_allowed(self, request: Request, *args: Any, **kwargs: Any) -> NoReturn:  # type: ignore[override]
        methods = listed(method for method in self.allowed_methods if method != "HEAD")
        raise NotAllowed(f"This route takes {methods}, not {echo(request.method)}.")

    @property
    def default_response_headers(self) -> dict[str, str]:
        return {"Allow": ", ".join(self.allowed_methods), "Cache-Control": "no-store"}


def _parameters(request: Request, form: type[Query]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    declared = form().fields
    for name, values in request.query_params.lists():
        if getattr(declared.get(name), "repeatable", False):
            given[name] = ",".join(values)
        elif len(set(values)) > 1:
            raise Invalid(f"{quoted(name)} is given twice.", field=echo(name))
        else:
            given[name] = values[0]
    return given


def _json_object(body: bytes) -> dict[str, Any]:
    """Read as JSON whatever Content-Type says. An empty body is an empty object."""
    value = decode_json(body) if body.strip(_BLANK) else None
    if not isinstance(value, dict | None):
        raise Invalid("The body must be a JSON object.")
    return value or {}
