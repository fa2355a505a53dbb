"""What vouches for a person: an authenticator app, and an OpenID Connect provider on loopback."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP


def one_time_code(secret):
    return TOTP(base64.b32decode(secret), 6, SHA1(), 30).generate(time.time()).decode()


class Provider(ThreadingHTTPServer):
    """Signs in whoever `claims` describes. It insists on the client's secret and on PKCE."""

    client_id, client_secret = "breaker", "a-client-secret"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        self.claims, self.requests, self.is_down = {}, {}, False

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def variables(self):
        values = {"ISSUER": self.url, "CLIENT_ID": self.client_id, "CLIENT_SECRET": self.client_secret}
        return {f"BREAKER_OIDC_{name}": value for name, value in (values | {"NAME": "Acme ID"}).items()}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, url = self.server, urlsplit(self.path)
        if provider.is_down:
            self.answer({}, 503)
        elif url.path == "/.well-known/openid-configuration":
            endpoints = {
                f"{name}_endpoint": f"{provider.url}/{name}"
                for name in ("authorization", "token", "userinfo")
            }
            self.answer({"issuer": provider.url, "jwks_uri": f"{provider.url}/keys", **endpoints})
        elif url.path == "/authorization":
            code, query = secrets.token_hex(), dict(parse_qsl(url.query))
            provider.requests[code] = query
            back = f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}"
            self.answer({}, 302, Location=back)
        elif url.path == "/keys":
            key = jwt.algorithms.RSAAlgorithm.to_jwk(provider.key.public_key(), as_dict=True)
            self.answer({"keys": [key | {"kid": "1", "alg": "RS256"}]})
        else:
            self.answer(provider.claims)

    def do_POST(self):
        provider = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked = provider.requests.pop(form["code"])
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
        if (form["client_secret"], proof.decode()) != (provider.client_secret, asked["code_challenge"]):
            return self.answer({"error": "invalid_grant"}, 400)
        claims = {"iss": provider.url, "aud": provider.client_id, "exp": int(time.time()) + 300}
        id_token = jwt.encode(claims | provider.claims, provider.key, "RS256", {"kid": "1"})
        return self.answer({"access_token": "opaque", "token_type": "Bearer", "id_token": id_token})

    def answer(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
