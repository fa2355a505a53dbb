"""The errors that every way in turns into `{"code", "detail", "field"}`."""

from typing import Any, ClassVar


class BreakerError(Exception):
    """A request that was turned down and changed nothing."""

    status: ClassVar[int]
    code: str

    def __init__(self, detail: str, *, field: str | None = None, code: str = "", **extra: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.field = field
        self.code = code or self.code
        self.extra = extra

    def body(self) -> dict[str, Any]:
        return {"code": self.code, "detail": self.detail, "field": self.field, **self.extra}


class Invalid(BreakerError):
    status = 400
    code = "invalid"


class Unauthorized(BreakerError):
    status = 401
    code = "unauthorized"


class Forbidden(BreakerError):
    status = 403
    code = "forbidden"


class NotFound(BreakerError):
    status = 404
    code = "not_found"


class Conflict(BreakerError):
    status = 409
    code = "conflict"


class TooLarge(BreakerError):
    status = 413
    code = "too_large"


class Unavailable(BreakerError):
    status = 503
    code = "unavailable"


def undecided() -> Unavailable:
    return Unavailable("The server could not decide, so the answer is no.")


def no_reason() -> Invalid:
    return Invalid("Give a reason: it goes on the record.", field="reason")
