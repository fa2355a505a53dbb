"""Describes an `Endpoint` to drf-spectacular from what its `operation` declares."""

import inspect
from typing import Any

from drf_spectacular.openapi import AutoSchema

from breaker.api.base import Operation
from breaker.api.fields import Input

MEANINGS = {"200": "Done.", "201": "Created.", "202": "Recorded. More people must agree.", "204": "Done."}

# Any route can name a fleet or a record that does not exist, and any decision can come too late.
_READING_ERRORS = ("400", "401", "403", "404", "503")
_WRITING_ERRORS = ("400", "401", "403", "404", "409", "413", "503")


class Inspector(AutoSchema):
    def get_summary(self) -> str:
        return self._docstring().partition("\n\n")[0]

    def get_description(self) -> str:  # type: ignore[override]
        return self._docstring().partition("\n\n")[2]

    def get_tags(self) -> list[str]:
        return [self.path.removeprefix("/api/v1/").partition("/")[0]]

    def get_auth(self) -> list[dict[str, Any]]:
        declared: Operation = self._handler().operation
        scopes = [declared.scope.value] if declared.scope else []
        return [{"personalToken": scopes}, {"session": scopes}]

    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*args, **kwargs)
        if operation is not None:
            responses = operation["responses"]
            for status, response in responses.items():
                response["description"] = "Found." if self.method == "GET" else MEANINGS[status]
            for status in _READING_ERRORS if self.method == "GET" else _WRITING_ERRORS:
                responses[status] = {"$ref": f"#/components/responses/Error{status}"}
        return operation

    def _map_basic_serializer(self, serializer: Any, direction: Any) -> dict[str, Any]:
        schema: dict[str, Any] = super()._map_basic_serializer(serializer, direction)  # type: ignore[no-untyped-call]
        schema.setdefault("properties", {})
        if not type(serializer).__doc__:  # a base class's is about the code
            schema.pop("description", None)
        for field in schema["properties"].values():
            field.pop("readOnly", None)
            field.get("items", field).pop("x-spec-enum-id", None)
        if isinstance(serializer, Input):
            schema["additionalProperties"] = False
        return schema

    def _handler(self) -> Any:
        return getattr(self.view, self.method.lower())

    def _docstring(self) -> str:
        return inspect.getdoc(self._handler()) or ""
