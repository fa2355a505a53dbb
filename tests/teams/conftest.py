from tests.api.conftest import api, api_as, api_with, make_fleet  # noqa: F401
