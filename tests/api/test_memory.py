import gc
import weakref

import pytest
from django.urls import resolve


@pytest.fixture
def no_collections():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("path", ["/metrics", "/api/v1/audit"])
def test_an_answer_is_freed_without_a_garbage_collection(api, shop, rf, no_collections, path):
    response = resolve(path).func(rf.get(path, headers=api.headers))
    assert response.status_code == 200
    reference = weakref.ref(response)

    del response

    assert reference() is None
