"""Settings of the operator API."""

API_APPS = ["rest_framework", "drf_spectacular", "drf_spectacular_sidecar"]
