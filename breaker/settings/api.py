"""Settings of the operator API."""

from breaker import __version__

API_APPS = ["breaker.api", "drf_spectacular_sidecar"]  # for the reference page and its Swagger UI

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "breaker.api.access.PersonalToken",
        "breaker.api.access.BrowserSession",
    ],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    # Only for the schema's media type. `Endpoint` reads bodies with the agent API's parser.
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_SCHEMA_CLASS": "breaker.api.schema.inspector.Inspector",
    "EXCEPTION_HANDLER": "breaker.api.errors.respond",
    "UNICODE_JSON": False,  # an error may quote a lone surrogate, which UTF-8 cannot carry
}

SPECTACULAR_SETTINGS = {
    "VERSION": __version__,
    "OAS_VERSION": "3.1.0",
    "SORT_OPERATIONS": False,
    "SORT_OPERATION_PARAMETERS": False,
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "PREPROCESSING_HOOKS": ["breaker.api.schema.document.without_trailing_slashes"],
    "POSTPROCESSING_HOOKS": ["breaker.api.schema.document.with_written_parts"],
}
