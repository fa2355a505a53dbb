from http.cookies import SimpleCookie
from urllib.parse import urlencode


class Session:
    """A person signed in to the console, who submits its forms without a browser."""

    def __init__(self, person):
        self.server, self.cookies = person.server, SimpleCookie()
        self.get("/accounts/login/").expect(200)
        self.post("/accounts/login/", login=person.name, password=person.password).expect(302)

    def get(self, path):
        return self._send("GET", path)

    def post(self, path, **fields):
        form = fields | {"csrfmiddlewaretoken": self.cookies["breaker_csrf"].value}
        return self._send("POST", path, urlencode(form).encode())

    def _send(self, method, path, body=None):
        cookies = "; ".join(f"{name}={cookie.value}" for name, cookie in self.cookies.items())
        headers = {"Content-Type": "application/x-www-form-urlencoded", "Cookie": cookies}
        reply = self.server.request(method, path, body, headers=headers)
        for cookie in reply.headers.get_all("Set-Cookie", []):
            self.cookies.load(cookie)
        return reply
